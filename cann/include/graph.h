#pragma once

#include "graph/graph.h"
