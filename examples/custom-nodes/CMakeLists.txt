# Copy this folder to start a server of your own.
cmake_minimum_required(VERSION 3.25)
project(custom-nodes LANGUAGES CXX)

# The target is there already when statehive is part of the same build.
if(NOT TARGET statehive::server)
  find_package(statehive 0.1 REQUIRED)
endif()

add_executable(custom-nodes-server main.cc)
target_link_libraries(custom-nodes-server PRIVATE statehive::server)
