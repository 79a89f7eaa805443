install(TARGETS verlitz)
