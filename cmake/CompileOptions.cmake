# The flags that every target of this project is built with. None of them reaches a user's code.
function(segbin_compile_options target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(
    ${target}
    PROPERTIES CXX_EXTENSIONS OFF
               CXX_VISIBILITY_PRESET hidden
               VISIBILITY_INLINES_HIDDEN ON
               POSITION_INDEPENDENT_CODE ON)
  # Results are promised bit for bit, so the compiler may neither fuse nor reorder arithmetic,
  # even under a parent project's -ffast-math.
  set(options -fno-fast-math -ffp-contract=off)
  list(APPEND options -Wall -Wextra -Wshadow $<$<BOOL:${SEGBIN_WERROR}>:-Werror>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")
endfunction()

# For files of test cases. They spend their time in the library and the references, so optimising
# them costs more than it saves.
function(segbin_test_options target)
  segbin_compile_options(${target})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:$<IF:$<CONFIG:Debug>,-O0,-Og>>)
endfunction()
