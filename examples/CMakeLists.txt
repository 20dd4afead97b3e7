# Builds against an installed pcollect: cmake -S examples -B out && cmake --build out
cmake_minimum_required(VERSION 3.18)
project(pcollect_examples LANGUAGES C)

if(NOT TARGET pcollect::pcollect)
  find_package(pcollect 0.1 REQUIRED)
endif()

add_executable(epoll_host epoll_host.c)
target_link_libraries(epoll_host PRIVATE pcollect::pcollect)

add_executable(self_measure self_measure.c)
target_link_libraries(self_measure PRIVATE pcollect::pcollect)

pcollect_add_plugin(acme vendor_names.c)
pcollect_add_plugin(nic device_counter.c)
pcollect_add_plugin(memc memory_controller.c)
pcollect_add_plugin(influx line_output.c)
pcollect_add_plugin(paging vendor_metrics.c)
