# Prints rpart's best time of three on a training file, its leaves, and its accuracy on a test file.
# With "cart", the tree is grown in full and pruned by the 1-SE rule.
library(rpart)
arguments <- commandArgs(trailingOnly = TRUE)
train <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
test <- read.csv(arguments[2], stringsAsFactors = TRUE, na.strings = "")
full <- arguments[3] == "cart"
control <- if (full) rpart.control(cp = 0, minsplit = 2, minbucket = 1, xval = 10) else rpart.control(xval = 0)
set.seed(0)
best <- Inf
for (run in 1:3) best <- min(best, system.time(tree <- rpart(income ~ ., train, control = control))[["elapsed"]])
if (full) {
  table <- tree$cptable
  least <- which.min(table[, "xerror"])
  tree <- prune(tree, cp = table[which(table[, "xerror"] <= table[least, "xerror"] + table[least, "xstd"])[1], "CP"])
}
cat(best, sum(tree$frame$var == "<leaf>"), mean(predict(tree, test, type = "class") == test$income), "\n")
