# Times R's step or glmnet on a workload that speed.py wrote; prints median seconds.
arguments <- commandArgs(trailingOnly = TRUE)
size <- as.integer(arguments[3:4])
values <- matrix(readBin(arguments[2], "double", prod(size)), size[1])
data <- setNames(as.data.frame(values), c(paste0("x", seq_len(size[2] - 1)), "y"))
x <- head(names(data), -1)

run <- if (arguments[1] == "step") {
  squares <- paste0("I(", x, "^2)", collapse = " + ")
  scope <- as.formula(paste0("~ (", paste(x, collapse = " + "), ")^2 + ", squares))
  function() step(lm(y ~ 1, data), scope, trace = 0)
} else {
  function() glmnet::glmnet(as.matrix(data[x]), data$y)
}
invisible(run())
cat(median(replicate(3, system.time(run())[["elapsed"]])))
