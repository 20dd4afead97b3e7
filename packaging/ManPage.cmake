# Turns a page of docs/ into a man page: its title becomes NAME, and its headings move up a level.

file(READ ${INPUT} text)
string(FIND "${text}" "\n" title_end)
string(SUBSTRING "${text}" ${title_end} -1 text)
string(REGEX REPLACE "\n#(#+ )" "\n\\1" text "${text}")
string(REGEX REPLACE "\\[([^]]*)\\]\\([^):]*\\)" "\\1" text "${text}")
file(WRITE ${OUTPUT}.md "# NAME\n\n${PAGE} - ${SUMMARY}\n\n# DESCRIPTION\n${text}\n# SEE ALSO\n\n"
           "pcollect(1), pcollect-config(5), pcollect-specs(7), libpcollect(3), pcollect-plugins(7)\n")
execute_process(
  COMMAND ${LOWDOWN} -s -Tman --out-no-smarty --parse-no-super --parse-no-autolink -M title=${PAGE}
          -M section=${SECTION} -M "source=pcollect ${VERSION}" -o ${OUTPUT} ${OUTPUT}.md
  RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "lowdown could not convert ${INPUT}")
endif()
