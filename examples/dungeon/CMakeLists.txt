# A copy of this folder builds as it is, against an installed statehive.
cmake_minimum_required(VERSION 3.25)
project(dungeon C)
if(NOT TARGET statehive::engine)
  find_package(statehive 0.1 REQUIRED COMPONENTS engine)
endif()

add_executable(dungeon main.c)
target_link_libraries(dungeon PRIVATE statehive::engine)
target_compile_options(dungeon PRIVATE -Wall -Wextra)
