# Turns a page of docs/ into a man page: its title becomes NAME, and its headings move up a level.

file(READ ${INPUT} text)
string(FIND "${text}" "\n" title_end)
string(SUBSTRING "${text}" ${title_end} -1 text)
string(REGEX REPLACE "\n#(#+ )" "\n\\1" text "${text}")
string(REGEX REPLACE "\\[([^]]*)\\]\\([^):]*\\)" "\\1" text "${text}")

# A table of two or three columns becomes a list of definitions, which suits 80 columns better.
string(REPLACE "\\|" "&#124;" text "${text}")
set(cell " ?([^|\n]*) \\|")
while(text MATCHES "\n\\|[^|\n]*\\|${cell}(${cell})?\n\\|[-:|]+\n((\\|[^\n]*\n)+)")
  set(table "${CMAKE_MATCH_0}")
  set(second "${CMAKE_MATCH_1}")
  set(third "${CMAKE_MATCH_3}")
  set(rows "${CMAKE_MATCH_4}")
  string(REGEX REPLACE "\\|${cell}${cell}${cell}\n" "\\1\n: *${second}:* \\2  \n*${third}:* \\3\n\n" rows
                       "${rows}")
  string(REGEX REPLACE "\\|${cell}${cell}\n" "\\1\n: \\2\n\n" rows "${rows}")
  string(REPLACE "*${second}:*   \n" "" rows "${rows}") # empty cells
  string(REPLACE "  \n*${third}:* \n" "\n" rows "${rows}")
  string(REPLACE "${table}" "\n${rows}" text "${text}")
endwhile()
string(REPLACE "&#124;" "|" text "${text}")

file(WRITE ${OUTPUT}.md "# NAME\n\n${PAGE} - ${SUMMARY}\n\n# DESCRIPTION\n${text}\n# SEE ALSO\n\n"
           "pcollect(1), pcollect-config(5), pcollect-specs(7), libpcollect(3), pcollect-plugins(7)\n\n"
           "The whole manual is in `${DOCS}`, under the installation's prefix.\n")
execute_process(
  COMMAND ${LOWDOWN} -s -Tman --out-no-smarty --parse-no-super --parse-no-autolink -M title=${PAGE}
          -M section=${SECTION} -M "source=pcollect ${VERSION}" -o ${OUTPUT} ${OUTPUT}.md
  RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "lowdown could not convert ${INPUT}")
endif()
