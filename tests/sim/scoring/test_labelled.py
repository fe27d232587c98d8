import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import jaxod
from sim.scoring import agreement, read_labelled


@pytest.mark.parametrize("seed", range(5))
def test_measures_agree_with_scikit_learn_and_scipy(seed):
    random = np.random.default_rng(seed)
    label = random.uniform(-1, 1, 80).round(1)
    score = (label + random.normal(size=80)).round()
    (found,) = agreement(pd.DataFrame({"statement": "s", "label": label, "score": score}))
    clear = abs(label) >= 0.5
    assert found.auc == pytest.approx(roc_auc_score(label[clear] > 0, score[clear]))
    assert found.spearman == pytest.approx(spearmanr(label, score).statistic)
    assert (found.n, found.means) == (80, None)


def test_one_sided_labels_have_no_measures():
    (found,) = agreement(pd.DataFrame({"statement": "s", "label": [1, 1], "score": [0.2, 0.4]}))
    assert (found.auc, found.spearman) == (None, None)


def test_blank_rows_and_labels_without_a_negative_are_warnings(tmp_path):
    file = tmp_path / "labelled.csv"
    file.write_text("statement,text,label\ns,yes,1\ns,,1\ns,what,\ns,no,0\n")
    with pytest.warns(jaxod.DataWarning) as caught:
        assert read_labelled(file).text.tolist() == ["yes", "no"]
    assert "2 rows with no text or no label, from row 3" in str(caught[0].message)
    assert "no AUC" in str(caught[1].message)


def test_an_empty_statement_is_located(tmp_path):
    file = tmp_path / "labelled.csv"
    file.write_text("statement,text,label\ns,yes,1\n,no,-1\n")
    with pytest.raises(jaxod.InputError, match="row 3: The statement is empty"):
        read_labelled(file)
