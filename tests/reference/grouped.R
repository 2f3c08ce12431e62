# The numbers in tests/formula/test_weights.py: Bliss's beetles (1935), and Doll and Hill's British doctors (1966).
dose <- c(1.6907, 1.7242, 1.7552, 1.7842, 1.8113, 1.8369, 1.8610, 1.8839)
dead <- c(6, 13, 18, 28, 52, 53, 61, 60)
n <- c(59, 60, 62, 56, 63, 59, 62, 60)
print(coef(summary(glm(cbind(dead, n - dead) ~ dose, binomial))), digits = 9)

age <- factor(rep(1:5, 2))
smokes <- rep(1:0, each = 5)
deaths <- c(32, 104, 206, 186, 102, 2, 12, 28, 28, 31)
years <- c(52407, 43248, 28612, 12663, 5317, 18790, 10673, 5710, 2585, 1462)
print(coef(suppressWarnings(glm(deaths / years ~ age + smokes, poisson, weights = years))), digits = 9)
