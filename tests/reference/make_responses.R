# Writes responses.csv and responses.json: data for every kind of response, and R's fits.
library(survival); library(MASS); library(nnet); library(sandwich); library(statmod)
set.seed(5)
n <- 400
d <- data.frame(a = rnorm(n), b = rexp(n), c = rnorm(n), e = rbinom(n, 1, 0.3),
                g = sample(c("p", "q", "r"), n, TRUE), site = sample(1:4, n, TRUE),
                firm = sample(1:50, n, TRUE), year = sample(2001:2008, n, TRUE),
                w = runif(n, 0.5, 3), start = sample(0:6, n, TRUE), trials = rpois(n, 8) + 1)
d[c("a", "b", "c", "w")] <- round(d[c("a", "b", "c", "w")], 3)
eta <- with(d, 0.7 * a - 0.4 * b + 0.6 * (g == "q") + 0.15 * c)
level <- rnorm(50)[d$firm] + (d$year - 2004) / 5
d$time <- ceiling(rexp(n, exp(eta) / 10))  # with many ties
d$stop <- d$start + d$time
d$event <- rbinom(n, 1, 0.7)
d$grade <- findInterval(rlogis(n, eta), c(-1.5, 0, 2))
d$kind <- c("u", "v", "z")[max.col(cbind(0, eta, d$c - d$a) - log(matrix(rexp(3 * n), n)))]
d$won <- rbinom(n, d$trials, plogis(rnorm(n, eta, 0.5)))
d$cost <- round(rgamma(n, rpois(n, exp(eta / 2)), exp(-eta / 2)), 3)
d$y <- round(rnorm(n, eta + level), 3)
d$count <- rpois(n, exp(1 + (eta + level) / 2))
write.csv(d, "responses.csv", row.names = FALSE, quote = FALSE)

out <- list()
keep <- function(name, values) out[[name]] <<- unname(as.numeric(values))
tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13, iter.max = 50)
new <- d[1:4, ]
cox <- function(name, formula, weights = NULL, cluster = seq_len(n)) {
  environment(formula) <- environment()
  fit <- coxph(formula, d, weights = weights, cluster = cluster, control = tight)
  keep(paste(name, "estimate"), coef(fit))
  keep(paste(name, "se"), sqrt(diag(vcov(fit))))
  keep(paste(name, "concordance"), fit$concordance["concordance"])
  keep(paste(name, "aic"), AIC(fit))
  keep(paste(name, "survival"), sapply(1:4, function(i)
    summary(survfit(fit, new[i, ], se.fit = FALSE), times = c(2, 8, 20))$surv))
  if (is.null(weights)) keep(paste(name, "trend"), head(cox.zph(fit, "rank")$table[, "p"], -1))
}
cox("cox", Surv(time, event) ~ a + b + g)
cox("strata", Surv(time, event) ~ a + b + g + strata(site))
cox("intervals", Surv(start, stop, event) ~ a + b + g)
cox("everything", Surv(start, stop, event) ~ a + b + g + strata(site) + offset(c / 10), d$w, d$firm)

exact <- glm.control(1e-13, 100)
record <- function(name, fit, covariance, rows = seq_along(coef(fit))) {
  keep(paste(name, "estimate"), coef(fit)[rows])
  keep(paste(name, "se"), sqrt(diag(covariance))[rows])
}
fit <- glm(cbind(won, trials - won) ~ a + b + g, binomial, d, control = exact)
record("grouped", fit, vcovHC(fit, "HC3")); keep("grouped aic", AIC(fit))
fit <- glm(cost ~ a + b + g, tweedie(1.5, 0), d, control = exact)
record("tweedie", fit, vcovHC(fit, "HC3"))
fit <- lm(y ~ a + b + g + factor(firm) + factor(year), d, weights = w)
record("fixed", fit, vcovHC(fit, "HC3"), 2:5); keep("fixed fitted", fitted(fit)[1:4])
record("fixed clustered", fit, vcovCL(fit, ~firm, "HC1"), 2:5)
fit <- glm(count ~ a + b + g + factor(firm) + factor(year), poisson, d, control = exact)
record("fixed counts", fit, vcovHC(fit, "HC3"), 2:5); keep("fixed counts fitted", fitted(fit)[1:4])
keep("fixed counts aic", AIC(fit))

# polr's own Hessian is a rough difference, so take a finer one of its own scores.
fit <- polr(factor(grade) ~ a + b + g, d, control = list(reltol = 1e-15, maxit = 1000), Hess = TRUE)
scores <- function(p) {
  fit$coefficients[] <- p[1:4]; fit$zeta[] <- p[5:7]
  fit$fitted.values <- predict(fit, d, "probs")
  estfun(fit)
}
at <- c(coef(fit), fit$zeta)
bread <- solve(sapply(1:7, function(j)
  colSums(scores(at - 1e-5 * (1:7 == j)) - scores(at + 1e-5 * (1:7 == j))) / 2e-5))
keep("ordinal estimate", at); keep("ordinal aic", AIC(fit))
keep("ordinal se", sqrt(diag(bread %*% crossprod(scores(at)) %*% bread)))
keep("ordinal probabilities", t(predict(fit, new, "probs")))

fit <- multinom(kind ~ a + b + g, d, reltol = 1e-16, maxit = 1000, Hess = TRUE, trace = FALSE)
x <- model.matrix(fit); errors <- residuals(fit)
meat <- crossprod(cbind(x * errors[, 2], x * errors[, 3]))
keep("multinomial estimate", t(coef(fit))); keep("multinomial aic", AIC(fit))
keep("multinomial se", sqrt(diag(vcov(fit) %*% meat %*% vcov(fit))))
keep("multinomial probabilities", t(predict(fit, new, "probs")))

paths <- list()
path <- function(name, fit, lower = ~1) {
  upper <- update(lower, ~ . + a + b + c + e + g + a:b + a:c + b:c)
  invisible(capture.output(steps <- step(fit, list(lower = lower, upper = upper), trace = 0)$anova[-1, ]))
  paths[[name]] <<- sub("+ +", "+ ", trimws(steps$Step), fixed = TRUE); keep(paste(name, "path"), steps$AIC)
}
path("cox", coxph(Surv(time, event) ~ 1, d))
path("strata", coxph(Surv(time, event) ~ strata(site), d), ~ strata(site))
path("grouped", glm(cbind(won, trials - won) ~ 1, binomial, d))
path("ordinal", polr(factor(grade) ~ 1, d))
path("multinomial", multinom(kind ~ 1, d, trace = FALSE))
path("fixed", lm(y ~ factor(firm) + factor(year), d), ~ factor(firm) + factor(year))

entry <- function(name, texts) sprintf('"%s": [%s]', name, paste(texts, collapse = ", "))
lines <- c(mapply(entry, names(out), lapply(out, sprintf, fmt = "%.12g")),
           mapply(entry, paste(names(paths), "steps"), lapply(paths, sprintf, fmt = '"%s"')))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "responses.json")
