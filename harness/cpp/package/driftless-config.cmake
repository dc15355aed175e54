# find_package(driftless) gives:
#
#   driftless_add_adapter(golden main.cpp [LINK game...])   the program through which driftless plays the game
#   driftless::driftless                                    the headers and the library, to record or to validate
#   driftless::headers                                      only the headers, for field lists

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "driftless needs CMake 3.20 or later")
elseif(TARGET driftless::driftless)
  return()
endif()
cmake_policy(VERSION 3.20)

# It sets DRIFTLESS_PROGRAM to the CLI that wrote this folder.
include("${CMAKE_CURRENT_LIST_DIR}/program.cmake")

# Rust's name for the machine that is built for.
function(_driftless_target result)
  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" cpu)
  if(CMAKE_OSX_ARCHITECTURES)
    set(cpu "${CMAKE_OSX_ARCHITECTURES}")
  endif()
  if(cpu MATCHES "^(x86_64|amd64|x64|x86|i.86)$" AND CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(cpu i686)
  elseif(cpu MATCHES "^(amd64|x64)$")
    set(cpu x86_64)
  elseif(cpu STREQUAL "arm64")
    set(cpu aarch64)
  elseif(cpu STREQUAL "ppc64le")
    set(cpu powerpc64le)
  endif()
  if(MSVC)
    set(${result} "${cpu}-pc-windows-msvc" PARENT_SCOPE)
  elseif(WIN32)
    set(${result} "${cpu}-pc-windows-gnu" PARENT_SCOPE)
  elseif(APPLE)
    set(${result} "${cpu}-apple-darwin" PARENT_SCOPE)
  else()
    set(${result} "${cpu}-unknown-linux-gnu" PARENT_SCOPE)
  endif()
endfunction()

function(_driftless_add_libraries folder)
  # The CLI passes the library in. For an IDE or plain cmake, it is asked.
  if(NOT DRIFTLESS_LIBRARY)
    if(NOT DRIFTLESS_TARGET)
      _driftless_target(DRIFTLESS_TARGET)
    endif()
    execute_process(
      COMMAND "${DRIFTLESS_PROGRAM}" cmake-dir --library "${DRIFTLESS_TARGET}"
      OUTPUT_VARIABLE DRIFTLESS_LIBRARY OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  endif()

  add_library(driftless::headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(driftless::headers INTERFACE "${folder}/include")

  add_library(driftless::driftless INTERFACE IMPORTED GLOBAL)
  if(WIN32)
    set(libraries "${DRIFTLESS_LIBRARY}" advapi32 bcrypt dbghelp ntdll userenv ws2_32)
  else()
    # Rust brings some maths along, and the game must get the system's.
    set(libraries m "${DRIFTLESS_LIBRARY}" ${CMAKE_DL_LIBS} -pthread -lm)
  endif()
  target_link_libraries(driftless::driftless INTERFACE driftless::headers ${libraries})
endfunction()

_driftless_add_libraries("${CMAKE_CURRENT_LIST_DIR}")

function(_driftless_add_adapter name)
  cmake_parse_arguments(PARSE_ARGV 1 adapter "" "" LINK)
  get_property(earlier GLOBAL PROPERTY DRIFTLESS_ADAPTER)
  if(earlier)
    message(FATAL_ERROR "${earlier} is the adapter already; pass several simulations to DRIFTLESS_MAIN")
  endif()
  set_property(GLOBAL PROPERTY DRIFTLESS_ADAPTER ${name})

  add_executable(${name} ${adapter_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${adapter_LINK} driftless::driftless)
  foreach(feature cxx_std_17 c_std_11)
    if(feature IN_LIST CMAKE_CXX_COMPILE_FEATURES OR feature IN_LIST CMAKE_C_COMPILE_FEATURES)
      target_compile_features(${name} PRIVATE ${feature})
    endif()
  endforeach()
  if(MINGW)
    # Else it needs the compiler's DLLs beside it.
    target_link_options(${name} PRIVATE -static)
  endif()

  # CTest asks the CLI for the goldens each time that it runs.
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/program.cmake")
  set(tests "${CMAKE_CURRENT_BINARY_DIR}/driftless-goldens")
  file(GENERATE OUTPUT "${tests}-$<CONFIG>.cmake" CONTENT "
    set(program [==[${DRIFTLESS_PROGRAM}]==])
    set(adapter [==[$<TARGET_FILE:${name}>]==])
    set(folder [==[${CMAKE_CURRENT_SOURCE_DIR}]==])
    include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/goldens.cmake]==])")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    file(WRITE "${tests}.cmake" "include(\"${tests}-\${CTEST_CONFIGURATION_TYPE}.cmake\")")
  else()
    file(WRITE "${tests}.cmake" "include(\"${tests}-${CMAKE_BUILD_TYPE}.cmake\")")
  endif()
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${tests}.cmake")
endfunction()

# A function would keep `enable_testing` to itself.
macro(driftless_add_adapter)
  enable_testing()
  _driftless_add_adapter(${ARGV})
endmacro()
