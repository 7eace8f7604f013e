# The tests build this outside the checkout, against an installed statehive.
cmake_minimum_required(VERSION 3.25)
project(driver LANGUAGES C CXX)

find_package(statehive 0.1 REQUIRED COMPONENTS client)
add_executable(driver driver.cc)
target_link_libraries(driver PRIVATE statehive::client)
