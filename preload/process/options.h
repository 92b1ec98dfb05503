#pragma once

#include "base/options.h"
