# Another project that uses the client. Each test puts the lines that get statehive in get.cmake.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
include(get.cmake)

# In a shared library, as a game's plugin would have it.
add_library(plugin SHARED plugin.cc)
target_link_libraries(plugin PRIVATE statehive::client)
add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE plugin)
