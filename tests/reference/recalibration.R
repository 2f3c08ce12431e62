# Prints what test_recalibration.py expects. Its argument is cohort(300, 1) as a CSV file.
library(survival)
d <- read.csv(commandArgs(TRUE)[1])
print(coef(glm(ill == "yes" ~ m0, binomial, d)), digits = 10)
print(coef(glm(visits ~ m0 + offset(log(age)), poisson, d)), digits = 10)
cox <- coxph(Surv(time, event == "True") ~ m0, d)
print(c(coef(cox), summary(survfit(cox, d[1, ]), times = c(0.2, 1))$surv), digits = 10)
