"""How `reproduce` words a difference."""

from xaireport.archive.reproduction import Difference


def test_long_texts_are_quoted_where_they_differ():
    said = str(Difference("scope", "Same. " * 60 + "Approve.", "Same. " * 60 + "Reject."))
    assert "Approve" in said and "Reject" in said and len(said) < 300
    assert str(Difference("gini", 0.25, 0.5)) == "gini was 0.25, and is 0.5"
