# pcollect_syscall_lists(HEADER)
#
# Writes the system calls of the target's kernel headers as two macros: NATIVE_SYSCALLS, and on x86
# those of 32-bit programs as SYSCALLS_32_BIT.

# The calls from Linux 5.1 on, which the headers may not have yet. They are numbered in this order
# from 424 on every architecture but Alpha and MIPS.
set(recent_syscalls
    pidfd_send_signal io_uring_setup io_uring_enter io_uring_register open_tree move_mount fsopen
    fsconfig fsmount fspick pidfd_open clone3 close_range openat2 pidfd_getfd faccessat2
    process_madvise epoll_pwait2 mount_setattr quotactl_fd landlock_create_ruleset landlock_add_rule
    landlock_restrict_self memfd_secret process_mrelease futex_waitv set_mempolicy_home_node
    cachestat fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount
    lsm_get_self_attr lsm_set_self_attr lsm_list_modules mseal setxattrat getxattrat listxattrat
    removexattrat open_tree_attr file_getattr file_setattr)

# Sets `list` to CALL(NAME, NUMBER) for each call that the header defines. It is empty without one.
function(_pcollect_list_syscalls header list)
  if(CMAKE_C_COMPILER_TARGET)
    set(target --target=${CMAKE_C_COMPILER_TARGET})
  endif()
  if(CMAKE_SYSROOT)
    set(sysroot --sysroot=${CMAKE_SYSROOT})
  endif()
  separate_arguments(flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
  execute_process(COMMAND ${CMAKE_C_COMPILER} ${flags} ${target} ${sysroot} -E -dM -include ${header} -xc /dev/null
                  OUTPUT_VARIABLE macros ERROR_QUIET)
  string(REGEX MATCHALL "#define __NR_[a-z0-9_]+ [^\n]+" calls "${macros}")
  # These two mark the ends of ranges.
  list(FILTER calls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall) ")
  if(calls AND NOT CMAKE_SYSTEM_PROCESSOR MATCHES "alpha|mips")
    set(number 424)
    foreach(name IN LISTS recent_syscalls)
      if(NOT macros MATCHES "#define __NR_${name} ")
        list(APPEND calls "#define __NR_${name} ${number}")
      endif()
      math(EXPR number "${number} + 1")
    endforeach()
  endif()
  list(SORT calls)
  list(TRANSFORM calls REPLACE "#define __NR_([^ ]+) (.*)" " \\\\\n    CALL(\\1, \\2)")
  list(JOIN calls "" calls)
  set(${list} "${calls}" PARENT_SCOPE)
endfunction()

function(pcollect_syscall_lists header)
  _pcollect_list_syscalls(asm/unistd.h native)
  if(NOT native)
    message(FATAL_ERROR "${CMAKE_C_COMPILER} finds no system calls in <asm/unistd.h>")
  endif()
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    _pcollect_list_syscalls(asm/unistd_32.h narrow)
  endif()
  file(GENERATE OUTPUT ${header} CONTENT
       "#define NATIVE_SYSCALLS(CALL)${native}\n#define SYSCALLS_32_BIT(CALL)${narrow}\n")
endfunction()
