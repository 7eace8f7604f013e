statehive_library(os .)
