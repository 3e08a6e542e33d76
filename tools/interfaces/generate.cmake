# The body of each package here: type support for every file in its msg/ folder.
find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB definitions RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES geometry_msgs std_msgs)

# Targets imported from the wheels name Python headers under /opt/python, where they were compiled,
# and CMake refuses an include folder that does not exist.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target IN LISTS imported)
  get_property(folders TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  list(FILTER folders EXCLUDE REGEX "^/opt/python/cp3")
  set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${folders})
endforeach()

ament_package()
