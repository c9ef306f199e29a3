# Records partykit's conditional inference trees, and makes the synthetic table that some are grown on.
# From the repository's root: Rscript tests/selectors/partykit/record.R
suppressMessages(library(partykit))
here <- "tests/selectors/partykit"

set.seed(1)
n <- 1200
table <- data.frame(
  smooth = round(rnorm(n), 2), count = rpois(n, 3), flag = sample(c("no", "yes"), n, TRUE),
  colour = sample(letters[1:7], n, TRUE), grade = sample(paste0("g", 1:5), n, TRUE), noise = round(runif(n), 2)
)
step <- as.integer(factor(table$grade))
signal <- with(table, smooth + count / 3 * (flag == "yes") + 1.5 * (colour %in% c("b", "e")) + step / 3)
table$number <- round(signal + rnorm(n), 2)
table$other <- round(table$count - step + rnorm(n), 2)
table$spiked <- round(table$number + 40 * (rank(table$smooth, ties.method = "first") > n - 8), 2)  # minprob binds
table$two <- ifelse(signal + rnorm(n) > 2, "p", "q")
table$four <- cut(signal + rnorm(n), c(-Inf, 0.5, 2, 3.5, Inf), c("p", "q", "r", "s"))
table$weight <- sample(1:3, n, TRUE)
table$twin <- table$count
for (rows in 5:6) table[[paste0("top", rows)]] <- as.integer(rank(table$smooth, ties.method = "first") > n - rows)
write.csv(table, file.path(here, "synthetic.csv"), row.names = FALSE, quote = FALSE)

text <- function(x) sprintf('"%s"', x)
number <- function(x) sprintf("%.12g", x)
array <- function(x) sprintf("[%s]", paste(x, collapse = ", "))
object <- function(x, sep = ", ") sprintf("{%s}", paste(text(names(x)), x, sep = ": ", collapse = sep))

describe <- function(node, data, y, weight, rows) {
  fields <- c(weight = number(sum(weight[rows])), value = array(number(colSums(y[rows, , drop = FALSE] * weight[rows]) / sum(weight[rows]))))
  if (is.terminal(node)) return(object(fields))
  split <- split_node(node)
  x <- data[[varid_split(split)]]
  side <- kidids_split(split, data, obs = rows)
  test <- if (is.numeric(x)) c(threshold = number(breaks_split(split))) else c(first = array(text(sort(unique(x[rows][side == 1])))))
  kids <- sapply(1:2, function(k) describe(kids_node(node)[[k]], data, y, weight, rows[side == k]))
  if (is.logical(y)) {
    seen <- rowsum(y[rows, ] * weight[rows], side)
    fields["chi_square"] <- number(suppressWarnings(chisq.test(seen[, colSums(seen) > 0], correct = FALSE))$statistic)
  }
  # Features whose p-values are equal on paper but not in floating point: rounding chose among them.
  p <- info_node(node)$criterion["p.value", ]
  near <- p > 0 & abs(p / min(p) - 1) < 1e-10
  if (length(unique(p[near])) > 1) fields["by_rounding"] <- array(text(names(p)[near]))
  object(c(fields, feature = text(names(data)[varid_split(split)]), test, children = array(paste0("\n", kids))))
}

record <- function(name, file, target, features = NULL, weighted = FALSE, alpha = 0.05, complete = TRUE) {
  all <- read.csv(file, stringsAsFactors = TRUE, check.names = FALSE, na.strings = "")
  if (is.null(features)) features <- setdiff(names(all), target)
  if (complete) all <- droplevels(na.omit(all))
  if ("grade" %in% features) all$grade <- ordered(all$grade)
  weight <- if (weighted) all$weight else rep(1L, nrow(all))
  formula <- as.formula(paste(paste0("`", target, "`", collapse = "+"), "~ ."))
  fit <- ctree(formula, all[c(target, features)], weights = weight, alpha = alpha, maxdepth = if (complete) Inf else 1)
  y <- all[[target[1]]]
  y <- if (is.factor(y)) outer(y, levels(y), "==") else as.matrix(all[target])
  tests <- info_node(node_party(fit))$criterion
  fields <- c(
    partykit = text(packageVersion("partykit")), file = text(file), target = array(text(target)),
    features = array(text(features)), weighted = tolower(weighted), alpha = number(alpha),
    classes = array(text(levels(all[[target[1]]]))),
    statistic = object(setNames(number(tests["statistic", ]), colnames(tests))),
    p = object(setNames(number(tests["p.value", ]), colnames(tests))),
    # With missing cells partykit routes rows at random, so only the root's tests are kept.
    tree = if (complete) describe(node_party(fit), fit$data, y, weight, seq_len(nrow(all))) else "null"
  )
  writeLines(object(fields, ",\n"), file.path(here, paste0(name, ".json")))
}

for (set in list(c("iris", "class"), c("wdbc", "diagnosis"), c("credit-g", "class"), c("vote", "Class"), c("soybean", "class"))) {
  record(set[1], sprintf("datasets/%s.csv", set[1]), set[2])
}
record("credit-g-loose", "datasets/credit-g.csv", "class", alpha = 0.6)
record("credit-g-amount", "datasets/credit-g.csv", "credit_amount")
record("credit-g-purpose", "datasets/credit-g.csv", "purpose")
record("labor-missing", "datasets/labor.csv", "class", complete = FALSE)
record("soybean-missing", "datasets/soybean.csv", "class", complete = FALSE)
synthetic <- function(name, target, extra = NULL, ...) {
  record(name, file.path(here, "synthetic.csv"), target, c(names(table)[1:6], extra), ...)
}
synthetic("twins", "two", "twin", alpha = 1e-3)
synthetic("one-uncuttable", "spiked", "top6", alpha = 1e-6)
synthetic("two-uncuttable", "spiked", c("top5", "top6"))
for (target in c("two", "four", "number", "spiked")) synthetic(target, target)
synthetic("four-weighted", "four", weighted = TRUE, alpha = 1e-4)
synthetic("number-weighted", "number", weighted = TRUE, alpha = 1e-6)
synthetic("number-other", c("number", "other"), alpha = 1e-3)
