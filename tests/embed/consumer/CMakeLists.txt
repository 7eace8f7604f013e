cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)
find_package(statehive 0.1 REQUIRED COMPONENTS world)

add_executable(traveller traveller.c)
target_link_libraries(traveller PRIVATE statehive::engine_static)
add_executable(world world.cc)
target_link_libraries(world PRIVATE statehive::world)
