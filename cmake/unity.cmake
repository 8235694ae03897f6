# Compiles each folder of a target as one unit. Parsing headers and instantiating templates is most
# of the work, and the files of a folder share nearly all of it. In return, names in anonymous
# namespaces must be unique within a folder.
function(slicepack_compile_by_folder target)
  # Relative paths in the generated units let every checkout share ccache's results.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                             UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(folder ${source} ABSOLUTE)
    cmake_path(GET folder PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()
