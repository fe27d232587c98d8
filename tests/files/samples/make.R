# Writes panel.RData and waves.rds, as R itself saves them.
drink <- matrix(c(1L, 2L, NA, 2L, 2L, 3L, 3L, 1L, 3L), 3, dimnames = list(NULL, c("V1", "V2", "V3")))
first <- matrix(c(0, 1, 0, 0, 0, 10, 0, 0, 0), 3, dimnames = list(NULL, c("V1", "V2", "V3")))
second <- matrix(c(0, 0, 0, 0, 0, NA, 11, 0, 0), 3)
friends <- list(first, second)
stack <- array(c(first, second), c(3, 3, 2))

people <- c("zoë", "al", "bo")
named <- drink
rownames(named) <- people
ties <- matrix(c(FALSE, TRUE, rep(FALSE, 7)), 3, dimnames = list(people, people))

scale <- c("disagree", "neutral", "agree")
survey <- data.frame(
  agent = rep(c("a", "b"), 2),
  day = as.Date("2024-03-01") + c(0, 0, 1, 1),
  step = ordered(c("pre", "pre", "post", "post"), c("pre", "post")),
  opinion = ordered(scale[c(1, 3, 2, NA)], scale)
)
survey$coded <- structure(
  c(1, 3, 2, 9), labels = c(refused = 9), na_values = 9,
  class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
)
class(survey) <- c("tbl_df", "tbl", "data.frame")
note <- "not a table"
save(drink, friends, stack, named, ties, survey, note, file = "panel.RData")
saveRDS(list(w1 = first, w2 = second), "waves.rds")
