# Average effects from R's own predictions, with the delta method's errors.
# Run from this folder, after make_reference.R: Rscript make_effects.R
library(sandwich)
library(splines)

d <- read.csv("mixed.csv", stringsAsFactors = TRUE)
terms <- "a * b + ns(e, 3) + g * c"

effects <- function(response, family) {
  model <- glm(reformulate(terms, response), family, d, control = list(epsilon = 1e-14))
  average <- function(beta, name, value) {
    model$coefficients <- beta
    d[[name]] <- value
    mean(predict(model, d, type = "response"))
  }
  slope <- function(name) function(beta) {
    (average(beta, name, d[[name]] + 1e-4) - average(beta, name, d[[name]] - 1e-4)) / 2e-4
  }
  contrast <- function(beta) average(beta, "g", "r") - average(beta, "g", "p")
  lapply(list(a = slope("a"), e = slope("e"), g = contrast), function(effect) {
    beta <- coef(model)
    gradient <- apply(1e-4 * diag(length(beta)), 1, function(step) {
      (effect(beta + step) - effect(beta - step)) / 2e-4
    })
    c(effect(beta), sqrt(gradient %*% vcovHC(model, "HC3") %*% gradient))
  })
}

families <- c(y = "gaussian", event = "binomial", count = "poisson")
cases <- Map(effects, names(families), families)
jsonlite::write_json(cases, "effects.json", digits = 12, pretty = TRUE)
