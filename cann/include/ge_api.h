#pragma once

#include "ge/ge_api.h"
