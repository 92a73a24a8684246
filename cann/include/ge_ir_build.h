#pragma once

#include "ge/ge_ir_build.h"
