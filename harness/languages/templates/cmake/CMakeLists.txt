# A project of its own, so that the game's build needs nothing of driftless.
cmake_minimum_required(VERSION 3.20)
project(golden C CXX)

find_package(driftless REQUIRED)
add_subdirectory(.. game EXCLUDE_FROM_ALL)
# After LINK go the game's targets that the adapter calls.
driftless_add_adapter(golden main.cpp LINK@LINK@)
