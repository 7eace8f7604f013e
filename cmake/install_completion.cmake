# Runs during the installation, and has `program` write each shell's completion below `data`.

function(statehive_install_completion program data)
  cmake_path(ABSOLUTE_PATH data BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  set(bash bash-completion/completions/statehive)
  set(fish fish/vendor_completions.d/statehive.fish)
  set(zsh zsh/site-functions/_statehive)
  if(data MATCHES "/usr/share$")
    set(zsh zsh/vendor-completions/_statehive) # Below /usr, Debian's zsh looks only here.
  endif()

  foreach(shell IN ITEMS bash fish zsh)
    cmake_path(GET ${shell} PARENT_PATH folder)
    cmake_path(GET ${shell} FILENAME name)
    # Installing a stand-in first gives the file the usual permissions, and a line in the manifest.
    file(INSTALL "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" DESTINATION "${data}/${folder}" RENAME ${name})
    execute_process(COMMAND "${program}" completion ${shell}
      OUTPUT_FILE "$ENV{DESTDIR}${data}/${${shell}}" COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()
