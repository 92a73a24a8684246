#include "segbin_cann/export.h"
