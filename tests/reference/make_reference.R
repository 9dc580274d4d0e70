# Writes the data sets and the numbers that the tests compare with.
# Run from this folder: Rscript make_reference.R
# Needs sandwich, leaps, mgcv and jsonlite (Debian: r-cran-sandwich and so on).
library(sandwich)
library(leaps)
library(mgcv)
library(splines)

set.seed(20270101)
n <- 240
d <- data.frame(
  a = rnorm(n, 2), b = rnorm(n), c = rexp(n), e = runif(n, 0, 10),
  g = sample(c("p", "q", "r"), n, TRUE), h = sample(c("u", "v"), n, TRUE),
  w = runif(n, 0.2, 3), t = runif(n, 1, 4), id = sample(30, n, TRUE)
)
eta <- with(d, 0.5 * a - 0.4 * b + 0.35 * a * b + 0.6 * (g == "q") +
  0.4 * c * (g == "r") + 0.3 * (h == "v") - 1.5)
d$y <- eta + rnorm(n) * (0.6 + 0.3 * d$c)
d$event <- rbinom(n, 1, plogis(1.3 * eta))
d$count <- rpois(n, d$t * exp(0.4 * eta))
numbers <- sapply(d, is.numeric)
d[numbers] <- round(d[numbers], 4)
write.csv(d, "mixed.csv", row.names = FALSE)
write.csv(mtcars, "mtcars.csv", row.names = FALSE)

step_case <- function(data, response, scope, direction, rule, family = "gaussian") {
  frame <- get(data)
  offset <- if (family == "poisson") " + offset(log(t))" else ""
  first <- if (direction == "backward") scope else "1"
  start <- as.formula(paste0(response, " ~ ", first, offset))
  model <- if (family == "gaussian") lm(start, frame) else {
    glm(start, family, frame, control = list(epsilon = 1e-14))
  }
  k <- if (rule == "aic") 2 else log(nrow(frame))
  upper <- as.formula(paste("~", scope, offset))
  found <- step(model, list(lower = ~1, upper = upper), direction = direction, k = k, trace = 0)
  list(
    data = data, formula = paste0(response, " ~ ", scope, offset), family = family,
    direction = direction, rule = rule, moves = I(as.character(found$anova$Step[-1])),
    criterion = I(found$anova$AIC[-1]), fitted = unname(fitted(found))[1:10]
  )
}

mixed <- d
cars <- "cyl + disp + hp + drat + wt + qsec + vs + am + gear + carb"
pairs <- "(a + b + c + e + g + h)^2"
steps <- list()
for (direction in c("forward", "backward", "both")) {
  for (rule in c("aic", "bic")) {
    steps <- c(steps, list(
      step_case("mtcars", "mpg", cars, direction, rule),
      step_case("mixed", "y", pairs, direction, rule),
      step_case("mixed", "event", pairs, direction, rule, "binomial"),
      step_case("mixed", "count", pairs, direction, rule, "poisson")
    ))
  }
}

leaps_case <- function(formula) {
  found <- regsubsets(as.formula(formula), mtcars, nvmax = 10, method = "forward")
  inside <- summary(found)$which[, -1]
  list(
    formula = formula, terms = names(sort(-colSums(inside)))[1:10],
    rsquared = summary(found)$rsq
  )
}

sandwich_case <- function(response, family, weighted, clustered) {
  offset <- if (family == "poisson") " + offset(log(t))" else ""
  formula <- paste0(response, " ~ a * b + c + g", offset)
  d$prior <- if (weighted) d$w else 1
  model <- if (family == "gaussian") lm(as.formula(formula), d, weights = prior) else {
    suppressWarnings(glm(
      as.formula(formula), family, d, weights = prior,
      control = list(epsilon = 1e-15, maxit = 100)
    ))
  }
  # glm() keeps the weights of its last iteration but one; restart it at the optimum.
  if (family != "gaussian") model <- suppressWarnings(update(model, start = coef(model)))
  covariance <- if (clustered) vcovCL(model, cluster = d$id) else vcovHC(model, "HC3")
  list(
    formula = formula, family = family, weighted = weighted, clustered = clustered,
    names = names(coef(model)), estimate = unname(coef(model)),
    std_error = unname(sqrt(diag(covariance)))
  )
}

sandwiches <- list()
for (weighted in c(FALSE, TRUE)) {
  for (clustered in c(FALSE, TRUE)) {
    sandwiches <- c(sandwiches, list(
      sandwich_case("y", "gaussian", weighted, clustered),
      sandwich_case("event", "binomial", weighted, clustered),
      sandwich_case("count", "poisson", weighted, clustered)
    ))
  }
}

gamma_case <- function(weighted, clustered) {
  formula <- "exp(y / 2) ~ a * b + c + g + offset(log(t))"
  d$prior <- if (weighted) d$w / mean(d$w) else 1
  model <- glm(
    as.formula(formula), Gamma("log"), d, weights = prior,
    control = list(epsilon = 1e-15, maxit = 100)
  )
  model <- update(model, start = coef(model))
  covariance <- if (clustered) vcovCL(model, cluster = d$id) else vcovHC(model, "HC3")
  list(
    formula = formula, family = "gamma", weighted = weighted, clustered = clustered,
    names = names(coef(model)), estimate = unname(coef(model)),
    std_error = unname(sqrt(diag(covariance))), aic = AIC(model),
    rsquared = 1 - model$deviance / model$null.deviance
  )
}

gammas <- list(
  gamma_case(FALSE, FALSE), gamma_case(FALSE, TRUE),
  gamma_case(TRUE, FALSE), gamma_case(TRUE, TRUE)
)

# The same P-splines as ours: 20 on even knots over the range, less far outliers.
ps_knots <- function(x) {
  inner <- quantile(x, c(0.05, 0.95), names = FALSE)
  ends <- pmin(pmax(2 * inner - rev(inner), min(x)), max(x))
  ends[1] + diff(ends) * (-3:20) / 17 + c(rep(-1e-9, 4), rep(0, 16), rep(1e-9, 4))
}

gam_case <- function(response, family, basis) {
  smooth <- function(x) sprintf("s(%s, bs = '%s', k = 20)", x, basis)
  offset <- if (family == "poisson") " + offset(log(t))" else ""
  model <- gam(
    as.formula(paste0(response, " ~ ", smooth("a"), " + ", smooth("b"), " + g", offset)),
    if (family == "poisson") "quasipoisson" else family, d, method = "REML",
    knots = if (basis == "ps") list(a = ps_knots(d$a), b = ps_knots(d$b))
  )
  list(
    formula = paste0(response, " ~ a + b + g", offset), family = family, basis = basis,
    edf = sum(model$edf), fitted = unname(fitted(model))
  )
}

gams <- list()
for (basis in c("ps", "tp")) {
  gams <- c(gams, list(
    gam_case("I(y + 2 * sin(2 * b))", "gaussian", basis),
    gam_case("I(y + 2 * sin(2 * b) > 0)", "binomial", basis),
    gam_case("I(count + round(3 * t * b^2))", "poisson", basis)
  ))
}

habits <- lapply(c(
  "ns(c, 4)", "ns(c, df = 3, Boundary.knots = c(0, 3))", "ns(e, knots = c(2, 5))",
  "bs(e, knots = c(3, 6))", "poly(a, b, degree = 2)", "poly(a, 3, raw = T)",
  "ifelse(a > 2 & b < 0, c, -1)", "as.factor(id %% 3)", "as.numeric(a > 2)",
  "as.numeric(factor(g))", "I(g %in% c('p', 'r'))", "I(!(g == 'p' | h == 'u'))",
  "a %in% g", "g / a", "I((a > 2) + (b > 0))", "pmax(a, 2) + log(c, 2)",
  "I((a - mean(a)) / sd(a) > 1)", "relevel(factor(g), ref = 'q')", "as.integer(e)"
), function(terms) {
  list(terms = terms, fitted = unname(fitted(lm(paste("y ~", terms), d)))[1:10])
})

jsonlite::write_json(
  list(
    versions = c(
      R.version.string, paste("sandwich", packageVersion("sandwich")),
      paste("leaps", packageVersion("leaps")), paste("mgcv", packageVersion("mgcv"))
    ),
    step = steps,
    leaps = list(leaps_case(paste("mpg ~", cars)), leaps_case("mpg ~ (wt + hp + qsec + disp + drat)^2")),
    sandwich = sandwiches,
    gamma = gammas,
    gam = gams,
    habits = habits
  ),
  "r.json", auto_unbox = TRUE, digits = NA, pretty = TRUE
)
