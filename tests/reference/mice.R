# Prints what test_imputation.py expects. Its argument is the table of that test, as a CSV file.
suppressMessages({library(mice); library(survival)})
d <- read.csv(commandArgs(TRUE)[1])
d$hazard <- nelsonaalen(d, time, event)
predictors <- make.predictorMatrix(d); predictors[, "time"] <- 0
tables <- mice(d, m = 100, predictorMatrix = predictors, seed = 1, printFlag = FALSE)
print(summary(pool(with(tables, coxph(Surv(time, event) ~ treated + size + age))))[c("estimate", "std.error")])
