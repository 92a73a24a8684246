# Doxygen's input filter. It puts the names of a header, such as reduce.h, into a group of the same
# name, "reduce", and makes the `//` comment that opens the header the description of that group.
# The group replaces the namespace, as Breathe would otherwise not link a function to its types.
NR == 1 {
  group = FILENAME
  gsub(/.*\/|\.h$/, "", group)
  print "/// @defgroup " group " " group ".h"
  is_opening = 1
}
!/^\/\// { is_opening = 0 }
is_opening { $0 = "/" $0 }
/^namespace segbin \{/ { $0 = "/** @addtogroup " group " */ /** @{ */" }
/^\}  \/\/ namespace segbin$/ { $0 = "/** @} */" }
{ print }
