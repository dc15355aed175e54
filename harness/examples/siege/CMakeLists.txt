cmake_minimum_required(VERSION 3.20)
project(siege CXX)

add_library(siege src/siege.cpp)
target_include_directories(siege PUBLIC src)
target_compile_features(siege PUBLIC cxx_std_17)
if(NOT MSVC)
  # Else gcc fuses multiplications with additions wherever the processor can, and rounds them once.
  target_compile_options(siege PUBLIC -ffp-contract=off)
endif()
