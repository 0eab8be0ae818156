import json
import re

from django import forms
from django.template import Context, Template
from django.template.loader import render_to_string

from cmweb.ui.charts import bars, pair_map

HOSTILE = "</script><b>&"


def rendered(figure):
    return Template("{% chart figure %}").render(Context({"figure": figure}))


def payload(html):
    return json.loads(re.search(r'application/json">(.*?)</script>', html)[1])


def test_a_label_stays_text_in_a_chart_and_its_table():
    html = rendered(bars("Counts", heading="Level", labels=[HOSTILE], series={HOSTILE: [1200]}))
    assert "<b>" not in html
    (trace,) = payload(html)["data"]
    assert trace["y"] == [trace["name"]] == ["&lt;/script&gt;&lt;b&gt;&amp;"]
    assert "<td>1,200</td>" in html


def test_a_heat_map_is_symmetric_and_its_table_starts_with_the_largest():
    values, links = {(0, 1): 1.0, (1, 2): 5.0}, {(0, 1): "/first", (1, 2): "/second"}
    html = rendered(pair_map("Fit", names="abc", values=values, measure="Gap", links=links))
    assert payload(html)["data"][0]["z"] == [[None, 1, None], [1, None, 5], [None, 5, None]]
    assert re.findall(r'<a href="(.*?)">(.*?)</a>', html) == [
        ("/second", "b × c"),
        ("/first", "a × b"),
    ]


def test_a_form_escapes_its_choices_and_links_each_error_to_its_field():
    class Choose(forms.Form):
        level = forms.ChoiceField(choices=[('"x', HOSTILE)], widget=forms.RadioSelect)

    html = str(Choose({}))
    assert "<b>" not in html and 'value="&quot;x"' in html
    assert 'href="#id_level"' in html and 'id="id_level"' in html


def test_the_page_for_a_server_error_needs_no_request():
    assert "Something went wrong" in render_to_string("500.html")
