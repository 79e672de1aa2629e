"""Clauses, and the one plain wording into which their English or Chinese is put before it is read."""

import re
import unicodedata
from collections.abc import Iterator

MAX_CLAUSE_CHARACTERS = 300

_STOPS = ";\N{FULLWIDTH SEMICOLON}\N{IDEOGRAPHIC FULL STOP}"
_COLONS = ":\N{FULLWIDTH COLON}"
# A line goes on after a comma or a colon, and into lower case, unless that starts like `axis:`.
_CLAUSE_END = re.compile(
    rf"(?<=[{_STOPS}])|(?<=[.!])(?<!e\.g\.)(?<!i\.e\.)(?<!\.\.)\s"
    rf"|(?<![,{_COLONS}])\n(?:(?![a-z(]|\d++ )|(?=\w++ ?[{_COLONS}]))"
)
_MARKER = re.compile(r"^(?:[-*•|] +|\(?\d{1,2}[.)、](?!\d) *)")

# In order. What is left untranslated keeps the clause from being read.
_CHINESE = {
    **{f"{numeral}(?=维)(?<!后一)": str(n) for n, numeral in enumerate("一二三四五六", 1)},
    r"目前|当前|暂时?|尚|使用|设置|配置|取值|属性|参数|方式": "",
    r"[当在]([^,]+?)时 ?,?": r" if \1, ",
    r"如果|若": " if ",
    r"(?:[跟接]?在|位于|紧跟) ?([a-z/、, 或]+?) ?之?后面?": r" after \1 ",
    r"(?:在|位于) ?([a-z/、, 或]+?) ?之?前面?": r" before \1 ",
    r"在 ?([a-z]+) ?(?:模式|pattern|子图|结构)? ?[中内里]|作为 ?([a-z]+) ?的一部分": r" in \1\2 ",
    r"[与和] ?([a-z/、, 或]+?) ?融合": r" fused into \1 ",
    r"最后一?个?(?:维度?|轴)": " last axis ",
    r"(\d+) ?的(?:整数)?倍数?|被 ?(\d+) ?整除|(\d+) ?对齐": r" multiple of \1\2\3 ",
    r"(?<=\d) ?维度?": "d ",
    r"不支持": " unsupported ",
    r"小于或?等于|不能?超过|不能?大于|最[大多高](?:支持|为)?": " <= ",
    r"大于或?等于|不能?小于|至少为?|最小为?": " >= ",
    r"不[能可]?(?:为|是|等于)": " != ",
    r"[仅只]能?(?:支持|允许|限于?)[为是]?": " only supports ",
    r"(?:必须|需要?|须|应该?|要求)(?:能|为|是|等于)?": " must be ",
    r"[仅只]能?[为是]?": " only ",
    r"卷积核(?:大小|尺寸)?": " kernel ",
    r"(?:数据)?类型": " types ",
    r"通道数?": " channels ",
    r"常[量数]": " constant ",
    r"或者?": " or ",
    r"并且|以及|[和且及与]": " and ",
    r"等于|[为是]": " is ",
    r"[到至]": " to ",
    **{
        pair.split("=")[0]: f" {pair.split('=')[1]} "
        for pair in re.findall(
            r"\S+",
            """支持=supports 小于=< 大于=> 范围=range 输入=input 输出=output 张量=tensor 权重=weights
            偏置=bias 步长=stride 广播=broadcasting 静态=static 固定=static 动态=dynamic 形状=shape
            模式=mode 卷积=conv 池化=pool 标量=scalar 维数=rank 轴=axis 宽度?=width 高度?=height
            大小=size 但是?=but 则= 的= 、=,""",
        )
    },
}
_ENGLISH = {
    r"n't\b": " not",
    r"[`'\"\u2018\u2019\u201c\u201d]": "",
    r"\b(?:currently|yet|for now|the|this (?:parameter|attribute)|setting to)\b|^note:": "",
    r",? ?\(?\b(?:if|when) (?:provided|present|given|specified)\b\)?,?": " ",
    r"\s+": " ",
    r"\b(?:(?:is|are) )?(?:not (?:supported|allowed|implemented)|unsupported)\b"
    r"|\b(?:do(?:es)? )?not support\b|\b(?:no|missing) support for\b": "unsupported",
    r"\b(?:(?:must|should|may|can) ?not (?:be|equal)|(?:is|are) not)\b(?: equal to)?|≠": " != ",
    r"\b(?:must|should|shall|(?:has|have|needs?|(?:is|are) required) to|can only) (?:be|have|equal)\b": (
        "must be"
    ),
    r"\b(?:supports? only|only support(?:s| for)?|(?:is |are )?(?:limited|restricted) to)\b": "only supports",
    r"\b(?:(?:is |are )?(?:supported only|only supported))\b": "only supports",
    r"\bsupport\b": "supports",
    r"≤|\b(?:up to|at most|no more than|less than or equal to|max(?:imum)?(?: of)?(?= \d))": " <= ",
    r"≥|\b(?:at least|no less than|greater than or equal to)": " >= ",
    r"\b(?:less|smaller) than\b": " < ",
    r"\b(?:greater|more|larger) than\b": " > ",
    r"==|\b(?:equals|equal to)\b": "=",
    r"∈|\b(?:(?:with)?in )?range(?: of| is)?:?(?= ?[\[\d])": " range ",
    r"\b(\d)[- ]?(?:d|dims?|dimensions?|dimensional)\b": r"\1d",
    r"\b(?:(?:build|compile)[- ]time )?(?:constant initializer|constant|const|initializer)s?\b": "constant",
    r"\b(?:divisible by|multiples of|aligned to)\b": "multiple of",
    r"\ban? (?=constant|multiple|scalar|static|fixed|\dd)": "",
    r"\bbroadcasts?\b": "broadcasting",
    r"&&|&": " and ",
    r"(?<=\d),(?=\d{3}\b)(?<!\d{3},)": "",
    r"(?<=\d) ?\u00d7 ?(?=\d)": "x",
    r"[\u2013~]": "-",
    r" ?(<=|>=|!=|[<>=]) ?": r" \1 ",
    r" ?([,:]) ?": r"\1 ",
    r" +": " ",
}
_WORDINGS = [(re.compile(pattern), words) for pattern, words in _ENGLISH.items()]
_TRANSLATIONS = [(re.compile(pattern), words) for pattern, words in _CHINESE.items()]


def clauses(cell: str) -> Iterator[str]:
    """As written, with their stops. The number of a list's item is no clause."""
    text = "\n".join(line.strip(" |") for line in cell.split("\n") if line.strip(" |"))
    number = ""
    for part in filter(None, map(str.strip, _CLAUSE_END.split(text))):
        if re.fullmatch(r"\d{1,2}\.", part):
            number = f"{part} "
        else:
            yield number + part
            number = ""


def plain(clause: str) -> str:
    """In lower case, with one word for each idea. Empty for a clause that is too long to read."""
    if len(clause) > MAX_CLAUSE_CHARACTERS:
        return ""
    text = _MARKER.sub("", unicodedata.normalize("NFKC", clause).lower().strip()).rstrip(f".!{_STOPS} ")
    for pattern, words in [*(() if text.isascii() else _TRANSLATIONS), *_WORDINGS]:
        text = pattern.sub(words, text)
    return text.strip(" ,")


def listed(text: str) -> list[str]:
    """The items of `a, b or c`, `a and b` and `a/b`."""
    return re.split(r",? (?:or|and) |, | ?/ ?", text)
