#pragma once

#define VZ_VERSION "0.1.0"
