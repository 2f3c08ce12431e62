# Writes cox_zph.csv. Run it from the project's root: Rscript tests/reference/cox_zph.R
library(survival)
d <- read.csv("data/gbsg2.csv.gz")
d$years <- ceiling(d$time / 365)
d$many <- as.numeric(d$nodes > 3)
d$w <- (1 + d$size %% 4) / mean(1 + d$size %% 4)
fits <- list(
  plain = coxph(Surv(time, event) ~ many + age + hormones + factor(grade), d),
  ties = coxph(Surv(years, event) ~ many + age + hormones + factor(grade), d),
  strata = coxph(Surv(years, event) ~ many + age + factor(grade) + strata(menopause) + offset(size / 100), d),
  weights = coxph(Surv(years, event) ~ many + age + factor(grade) + strata(menopause), d, weights = w),
  spline = coxph(Surv(time, event) ~ many + splines::bs(age, df = 4), d)
)
tables <- lapply(names(fits), function(case) {
  found <- cox.zph(fits[[case]])$table
  data.frame(case, term = rownames(found), found)
})
write.csv(do.call(rbind, tables), "tests/reference/cox_zph.csv", row.names = FALSE)
