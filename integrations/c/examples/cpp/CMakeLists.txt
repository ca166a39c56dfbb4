cmake_minimum_required(VERSION 3.20)
project(server LANGUAGES CXX)

find_package(worldcell 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(server server.cpp)
target_compile_features(server PRIVATE cxx_std_17)
target_link_libraries(server PRIVATE worldcell::static Threads::Threads)
