# Compiles text files into the library, so that an installed fitlet needs no data folder.
# It defines `std::span<const platform::EmbeddedFile> fitlet::platform::<function>()`.
function(fitlet_embed_text target function)
  set(entries "")
  foreach(path IN LISTS ARGN)
    get_filename_component(path ${path} ABSOLUTE)
    get_filename_component(name ${path} NAME)
    file(READ ${path} text)
    string(APPEND entries "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(WRITE ${source}.new "#include \"platform/embedded_files.hpp\"
std::span<const fitlet::platform::EmbeddedFile> fitlet::platform::${function}() {
  static constexpr EmbeddedFile files[] = {\n${entries}  };
  return files;
}\n")
  file(COPY_FILE ${source}.new ${source} ONLY_IF_DIFFERENT)
  target_sources(${target} PRIVATE ${source})
endfunction()
