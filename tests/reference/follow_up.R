# Writes follow_up_input.csv, which is simulated, and R's answers for it in follow_up.json. Run it in this folder.
library(survival)
set.seed(1)
n <- 160
d <- data.frame(x = round(rnorm(n), 2), arm = rbinom(n, 1, 0.5), site = sample(c("a", "b"), n, TRUE),
                w = round(runif(n, 0.5, 2), 2), centre = sample(40, n, TRUE), flat = 0)
first <- rexp(n, 0.08 * exp(0.7 * d$x + 0.4 * d$arm))
other <- rexp(n, 0.06 * exp(-0.3 * d$x))
left <- runif(n, 0, 25)
d$stop <- ceiling(pmin(first, other, left))
d$start <- floor(runif(n) * d$stop) * rbinom(n, 1, 0.7)
d$status <- ifelse(left < pmin(first, other), "alive", ifelse(first < other, "relapse", "death"))
d$event <- as.integer(d$status == "relapse")
write.csv(d, "follow_up_input.csv", row.names = FALSE, quote = FALSE)

d$state <- factor(d$status, c("alive", "relapse", "death"))
d$group <- 1 + (d$x > -0.5) + (d$x > 0.5)
d$id <- seq_len(n)
new <- data.frame(x = 0.5, arm = 1, site = "b")
times <- c(2, 5, 10)
found <- list()
keep <- function(name, fit, concordance) {
  found[[name]] <<- c(coef(fit), 1 - summary(survfit(fit, new), times = times)$surv, concordance)
}
for (name in c("plain", "strata", "weights")) {
  d$v <- if (name == "weights") d$w else 1
  by <- if (name == "strata") "+ strata(site)" else ""
  formula <- function(...) as.formula(paste(..., by))
  fit <- coxph(formula("Surv(start, stop, event) ~ x + arm"), d, weights = v)
  keep(paste("entry", name), fit, concordance(fit)$concordance)
  long <- finegray(formula("Surv(stop, state) ~ x + arm + site + id"), d, etype = "relapse", weights = v)
  fit <- coxph(formula("Surv(fgstart, fgstop, fgstatus) ~ x + arm"), long, weights = fgwt)
  d$score <- drop(cbind(d$x, d$arm) %*% coef(fit))
  wolbers <- concordance(formula("Surv(ifelse(status == 'death', 99, stop), event) ~ score"), d, weights = v, reverse = TRUE)
  keep(paste("competing", name), fit, wolbers$concordance)
}
fit <- coxph(Surv(start, stop, event) ~ arm + x, d, cluster = centre)
found$`entry arm` <- c(coef(fit)[1], sqrt(vcov(fit)[1, 1]))
long <- finegray(Surv(stop, state) ~ ., d, etype = "relapse")
fit <- coxph(Surv(fgstart, fgstop, fgstatus) ~ arm + x, long, weights = fgwt, cluster = centre)
found$`competing arm` <- c(coef(fit)[1], sqrt(vcov(fit)[1, 1]))

# The middle group's curve and band, and the test between the three groups.
curve <- summary(survfit(Surv(start, stop, event) ~ 1, d[d$group == 2, ], conf.type = "log-log"), times = times)
found$`entry curve` <- c(curve$surv, curve$lower, curve$upper)
# survdiff takes no entry times. The log-rank test is Mantel and Haenszel's over the risk sets.
sets <- survSplit(Surv(start, stop, event) ~ group, d, cut = 1:25)
sets <- sets[sets$stop %in% d$stop[d$event == 1] & ave(sets$stop, sets$stop, FUN = length) > 1, ]
found$`entry test` <- mantelhaen.test(table(sets$group, sets$event, sets$stop))$statistic
curve <- summary(survfit(Surv(stop, state) ~ 1, d[d$group == 2, ], conf.type = "log-log"), times = times)
found$`competing curve` <- c(curve$pstate[, 2], curve$lower[, 2], curve$upper[, 2])
found$`competing test` <- coxph(Surv(fgstart, fgstop, fgstatus) ~ factor(group), long, weights = fgwt, cluster = id)$rscore
curve <- summary(survfit(Surv(stop, state) ~ 1, d), times = 5)
found$`share by 5` <- c(curve$pstate[, 2], curve$std.err[, 2])
lines <- sprintf(' "%s": [%s]', names(found), sapply(found, function(v) paste(signif(v, 10), collapse = ", ")))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "follow_up.json")
