# CTest includes this, with `program`, `adapter` and `folder` set. It adds one test for each golden.

execute_process(
  COMMAND "${program}" test "${adapter}" -- --list --format terse
  WORKING_DIRECTORY "${folder}" RESULT_VARIABLE status OUTPUT_VARIABLE listed ERROR_QUIET)
string(REGEX MATCHALL "[^\r\n]+: test" lines "${listed}")

if(NOT status EQUAL 0)
  # It fails with the reason.
  add_test(goldens "${program}" test "${adapter}")
  set_tests_properties(goldens PROPERTIES WORKING_DIRECTORY "${folder}")
endif()
foreach(line IN LISTS lines)
  string(REGEX REPLACE ": test$" "" name "${line}")
  add_test("golden/${name}" "${program}" test "${adapter}" -- --exact "${name}")
  set_tests_properties("golden/${name}" PROPERTIES
    WORKING_DIRECTORY "${folder}" SKIP_REGULAR_EXPRESSION "0 passed. 0 failed. 1 ignored")
endforeach()
