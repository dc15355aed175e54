# The CLI has CMake include this after each `project()`. Once the whole project has been read, it puts
# the CLI's flags after all of the project's own, and writes down what the CLI needs to know.

get_property(_driftless_is_waiting GLOBAL PROPERTY DRIFTLESS_IS_WAITING)
if(_driftless_is_waiting)
  return()
endif()
set_property(GLOBAL PROPERTY DRIFTLESS_IS_WAITING TRUE)
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# Unless a preset has chosen.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

function(_driftless_visit folder adapter)
  set_property(GLOBAL APPEND PROPERTY DRIFTLESS_FOLDERS "${folder}")
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    # Other programs are tools of the build. The options of the last library that is linked come last.
    if(target STREQUAL adapter OR type MATCHES "^(STATIC|SHARED|OBJECT)_LIBRARY$")
      set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES driftless::flags)
      if(DRIFTLESS_KIND_FLAGS)
        set_target_properties(${target} PROPERTIES
          INTERPROCEDURAL_OPTIMIZATION OFF INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
      endif()
    elseif(type STREQUAL "EXECUTABLE")
      # They may link an instrumented library.
      set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS ${DRIFTLESS_TOOL_FLAGS})
      set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${DRIFTLESS_SHIM})
    endif()
    if(type STREQUAL "SHARED_LIBRARY")
      set_property(GLOBAL APPEND PROPERTY DRIFTLESS_SHARED "$<TARGET_FILE:${target}>")
    endif()
  endforeach()
  get_property(inner DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(each IN LISTS inner)
    _driftless_visit("${each}" ${adapter})
  endforeach()
endfunction()

function(_driftless_finish)
  get_property(adapter GLOBAL PROPERTY DRIFTLESS_ADAPTER)
  if(NOT adapter)
    message(FATAL_ERROR "golden/CMakeLists.txt must call driftless_add_adapter")
  endif()
  add_library(driftless::flags INTERFACE IMPORTED GLOBAL)
  if("${CMAKE_CXX_COMPILER_ID}${CMAKE_C_COMPILER_ID}" MATCHES "^(Apple)?Clang")
    set(DRIFTLESS_KIND_FLAGS "${DRIFTLESS_CLANG_FLAGS}")
  else()
    set(DRIFTLESS_KIND_FLAGS "${DRIFTLESS_GCC_FLAGS}")
  endif()
  if(MSVC AND DRIFTLESS_KIND_FLAGS)
    message(FATAL_ERROR "only gcc and clang can make an instrumented build")
  endif()
  # As one group, since CMake drops a flag that it has seen earlier.
  string(STRIP "${DRIFTLESS_FLAGS} ${DRIFTLESS_KIND_FLAGS}" both)
  string(STRIP "${DRIFTLESS_FLAGS} ${DRIFTLESS_CXX_FLAGS} ${DRIFTLESS_KIND_FLAGS}" cxx)
  string(REPLACE ">" "$<ANGLE-R>" both "${both}")
  string(REPLACE ">" "$<ANGLE-R>" cxx "${cxx}")
  target_compile_options(driftless::flags INTERFACE
    "$<$<COMPILE_LANGUAGE:C>:SHELL:${both}>" "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${cxx}>")
  if(NOT MSVC)
    target_link_options(driftless::flags INTERFACE
      "$<$<LINK_LANGUAGE:C>:SHELL:${both}>" "$<$<LINK_LANGUAGE:CXX>:SHELL:${cxx}>")
  endif()
  target_link_libraries(driftless::flags INTERFACE ${DRIFTLESS_SHIM})
  _driftless_visit("${CMAKE_SOURCE_DIR}" ${adapter})
  if(CMAKE_HOST_UNIX)
    set_property(TARGET ${adapter} PROPERTY RULE_LAUNCH_LINK
      "sh \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/record-link.sh\" \"${CMAKE_BINARY_DIR}/driftless-link\"")
  endif()

  get_property(folders GLOBAL PROPERTY DRIFTLESS_FOLDERS)
  get_property(shared GLOBAL PROPERTY DRIFTLESS_SHARED)
  list(TRANSFORM folders PREPEND "folder ")
  list(TRANSFORM shared PREPEND "shared ")
  string(JOIN "\n" text "target ${adapter}" "binary $<TARGET_FILE:${adapter}>" "type $<CONFIG>"
    "compiler ${CMAKE_C_COMPILER}" "compiler ${CMAKE_CXX_COMPILER}" ${folders} ${shared} "")
  file(GENERATE OUTPUT "${CMAKE_BINARY_DIR}/driftless-adapter.txt" CONTENT "${text}"
    CONDITION "$<CONFIG:${CMAKE_BUILD_TYPE}>")
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _driftless_finish)
cmake_policy(POP)
