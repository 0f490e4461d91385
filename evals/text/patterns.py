"""Regular expressions for non-factual phrases in English and Chinese, such as greetings."""

import re


def _compile_any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_SOURCES = (
    r"(?:passages?|contexts?|documents?|documentation|sources?|articles?|texts?|information"
    r"|knowledge base|help cent(?:er|re)|search results?|materials?)"
)
_CANNOT = (
    r"(?:can ?not|can't|could ?not|couldn't|(?:unable|not able|wasn't able|won't be able) to|won't)"
)
_TO_HELP = (
    r"(?:\w+ly )?(?:answer|help|assist|find|tell|say|determine|provide|give|locate|confirm|share"
    r"|discuss|comment|advise|verify|access|see|be sure|look|retrieve|check|do that|comply)\b"
)
_KNOWLEDGE = r"(?:information|info|details?|data|answers?|knowledge|context|access|idea|mention)"

_I_AM = r"\b(?:I|we)(?:'m|'re| am| are| was| were)?(?: \w+ly| still| just)?"

REFUSAL = _compile_any(
    rf"(?:^|{_I_AM} ){_CANNOT} {_TO_HELP}",
    r"\bunable to answer\b|\bnot something (?:that )?I(?: can|'m able)\b",
    r"\b(?:I|we) (?:\w+ly )?(?:do not|don't|did not|didn't) (?:know|find|see any)",
    rf"\b(?:I|we) (?:do not have|don't have|have no|lack|found no) (?:[\w-]+ ){{0,3}}{_KNOWLEDGE}",
    r"\bI(?:'m| am) (?:not sure|not certain|unsure|not aware|not allowed|not permitted)",
    r"\bI (?:must|have to|need to) decline|\b(?:I|we) found nothing|\bI'd rather not\b",
    rf"\b(?:not enough|n't enough|insufficient|no relevant|there is no) (?:\w+ )?{_KNOWLEDGE}\b",
    rf"\b{_SOURCES}\b[^.,]{{0,30}} (?:do|does|did)(?: not|n't) (?:\w+ly |seem to )?"
    r"(?:say|mention|contain|provide|include|specify|cover|state|address|answer|give|offer)",
    rf"\b(?:do|does)(?: not|n't) (?:provide|contain|give) (?:\w+ ){{0,2}}{_KNOWLEDGE}\b",
    r"(?:\bnot|n't) (?:\w+ly )?(?:mentioned|specified|stated|provided|covered|found|available)"
    rf" in (?:\w+ ){{0,3}}{_SOURCES}",
    rf"\b(?:nothing in|none of) (?:\w+ ){{0,3}}{_SOURCES}",
    r"\b(?:not possible|impossible|difficult) to (?:answer|say|tell|determine|provide)",
    r"\bcannot be (?:answered|determined)|\banswer cannot be\b|^no (?:idea|information)\b",
    r"\b(?:outside|beyond) (?:of )?(?:my (?:scope|knowledge|expertise)|what I can)",
    r"我们?(?:也|还|并|暂时|目前)?不太?(?:知道|清楚|确定|了解)|^不(?:知道|清楚)",
    r"(?:无法|不能|没法|没办法|难以)(?:为您|为你|直接|准确)?(?:回答|作答|解答|告诉|告知|帮)",
    r"(?:我|抱歉|对不起|根据)[^。]{0,16}(?:无法|没法)[^。，]{0,10}(?:确定|提供|找到|得知|判断|给出|查)",
    r"(?:没有?|未能?)(?:找到|查到|提到|提及|提供|包含|说明)[^。，]{0,20}(?:信息|答案|内容|资料)",
    r"(?:段落|资料|文档|上下文|文中|材料)[^。，]{0,6}(?:没有|未)(?:提|说|包含|给出|涉及)",
    r"(?:没有|缺少|缺乏)(?:足够|相关|这方面)的?(?:信息|资料)|(?:信息|资料)不足",
    r"[找查]不到[^。，]{0,12}(?:答案|信息|资料)|^无法确定",
)

REFUSAL_FOLLOW_UP = _compile_any(
    r"\b(?:contact|reach(?:ing)? out|get in touch|consult|try|rephras|refer to|check(?:ing)? )",
    r"\b(?:ask(?:ed)?\b|recommend|suggest|visit|I can (?:only )?(?:help|assist|answer))",
    rf"\b{_SOURCES}\b|^(?:they|it) (?:only|just)\b|\b(?:agent|team|colleague|specialist)\b",
    r"联系|咨询|稍后|建议|^关于|^[你您]问|资料|段落|文档",
)

_GREETING = (
    r"(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day|night))(?: \w+)?"
    r"|(?:(?:ok(?:ay)?|no|great) )?(?:many )?(?:thanks|thank you|thx)"
    r"(?: (?:so|very) much| a lot| again| anyway)?|cheers|(?:good)?bye(?: for now)?"
    r"|ok(?:ay)?|great|perfect|awesome|cool|got it|see you(?: \w+)?"
    r"|that(?:'s| is| was| will be) (?:all|everything|(?:very |really )?helpful)[\w ]{0,12}"
    r"|(?:that|this|it) (?:\w+ )?help(?:s|ed)[\w ]{0,8}|how(?: are you|'s it going)[\w ]{0,12}"
    r"|have an? \w+ (?:day|evening|weekend|trip|flight|one)|(?:is )?any(?:one|body) there"
    r"|[你您]好[呀啊吗]?|嗨|哈喽|(?:早上|上午|下午|晚上)好|再见|拜拜|好的|明白了|在吗"
    r"|(?:非常)?(?:谢谢|多谢|感谢)[你您]?(?:的帮助|啦|了)?"
)
_THANKS_FOR = r"^(?:thanks|thank you)\b[\w ]{0,12} for\b"

SMALL_TALK = _compile_any(
    rf"^(?:{_GREETING}|who are you|what can you do|你是谁)$", rf"{_THANKS_FOR}[\w ]{{0,24}}$"
)

_OFFERS = (
    r"\blet (?:me|us) know\b|\bfeel free to\b|\b(?:don't|do not) hesitate\b|\banything else\b",
    r"随时(?:联系|告诉|咨询)|还有(?:什么|其他)",
)
OFFER = _compile_any(*_OFFERS)

COURTESY = _compile_any(
    rf"^(?:{_GREETING}|sure(?: thing)?|of course|certainly|absolutely|alright|oh no|done|all done"
    r"|no (?:problem|worries|need to worry)|(?:you're|you are)(?: \w+)? welcome|my pleasure"
    r"|unfortunately|don't worry|just ask|(?:you're )?all set|(?:an? )?quick (?:question|one)"
    r"|(?:that's an? )?(?:good|great|excellent) (?:question|news)|(?:(?:best|kind|warm) )?regards"
    r"|best wishes|sincerely|take care|see you then"
    r"|(?:the )?(?:\w+ )?support team"
    r"|不客气|不用谢|当然|没问题|别担心|请您?耐心等待|(?:很|非常)?抱歉|对不起)$",
    r"^(?:and |so )?(?:(?:good|best of) luck|congrat\w+|enjoy|have (?:fun|an? \w+)|(?:happy|safe)"
    r"(?= \w+$))(?: [a-z]+){0,4}$",
    _THANKS_FOR,
    *_OFFERS,
    r"^(?:I(?:'m| am) |we(?:'re| are) )?(?:\w+ )?(?:sorry|afraid)"
    r"(?:$| (?:to|for|about|that happened)\b)",
    r"^(?:I|we) (?:\w+ly )?(?:apologi[sz]e|appreciate|look forward|value your)\b",
    r"^(?:I|we) (?:\w+ly |can )?(?:understand|know) (?:your|how|(?:that |this )+(?:is|can|must))\b",
    r"^(?:I |we )?hope\b|\b(?:happy|glad|here|pleased) (?:to|I could) (?:help|assist)",
    r"^(?:and |or )?(?:if|whether|how) you(?:'d| would)? (?:like|want|wish|prefer)\b",
    rf"^(?:and |so )?I(?:'m| am)? {_CANNOT} |^(?:now|in the meantime|otherwise)$",
    r"^(?:and |so )?I(?:'ll| will| can| could) (?:\w+ly |also |then )?"
    r"(?:help|assist|answer|proceed|transfer|connect|check|look|search|go ahead)\b",
    r"^one moment|^as an AI\b",
    r"^(?:if|should) you (?:have|need) (?:any|more|further|other)\b",
    r"^(?:let me|let's|I'll|I will) (?:proceed|check|look|see|help|find|explain)",
    r"^welcome to\b|^(?:my )?apologies",
    r"^I(?:'ve| have|) (?:found|located|retrieved) your \w+(?: details)?$",
    r"^I(?:'ve| have|) (?:checked|looked)(?: into| up| at)? (?:th\w+|it|your \w+)(?: for you)?$",
    r"^(?:感谢|谢谢)[你您]|^希望.{0,12}帮|^祝[你您]|很高兴",
    r"^如[有果需还].{0,10}(?:问题|疑问|帮助|需要)",
)

# "I'm afraid not." only summarises the sentences after it; those hold the verifiable claims.
YES_NO_ONLY = _compile_any(
    r"^(?:(?:yes|no|not yet|sorry|sadly|unfortunately|I'm sorry|I'm afraid|but)[, ]*)*"
    r"(?:(?:it|that|you|we|they)(?:'s|'re| is| are| was| do| does| did| can| will| has| have)"
    r"(?:n?'t|not)? ?)?(?:not|too late|(?:not )?possible|right|correct|fine)?[, ]*(?:I'm afraid)?$",
    r"^(?:\b(?:yes|no|nope|none|not|yet|quite|really|most|likely|probably|almost|all|indeed|sadly"
    r"|at|the|moment|right|now|this|time|anymore|unfortunately|sorry|exactly|definitely)\b[, ]*)+$",
    r"^(?:是的|不是|可以的?|不可以|不行|不能|有的?|没有|不?需要|不用|还没有?|会的?|不会)$",
)

INSTRUCTION = _compile_any(
    r"^(?:please |just |simply )?((?:add|allow|apply|ask|avoid|bring|call|change|check|choose|click"
    r"|connect|cook|cover|cut|download|enter|expect|fill|find|follow|get|give|go|head|heat|hold"
    r"|install|keep|leave|let|log|look|make|mix|move|open|pay|pick|place|pour|preheat|press|pull"
    r"|put|quote|remove|repeat|restart|rinse|run|save|select|send|serve|set|sign|start|stir|take"
    r"|tap|try|turn|type|unplug|update|upload|use|visit|wait|wash|write) "
    r"(?!(?:\w+ )?(?:is|are|was|were|has|have|will|can|of)\b).+)"
)

ERROR_REPORT = _compile_any(
    rf"\b(?:{_CANNOT}|fail\w*|errors?|unavailable|problem|trouble|try again|went wrong)\b",
    r"无法|失败|出错|故障|稍后",
)

INFORMATION_REQUEST = _compile_any(
    r"^(?:[^,]{0,80}, )?(?:please|kindly) "
    r"(?:let (?:me|us) know|provide|share|tell|give|confirm|specify)\b",
    r"^(?:[^,]{0,80}, )?I(?:'ll| will)? need (?:your|you to|to know|the following)\b",
    r"^请您?(?:提供|告诉|告知|确认)",
)

LEAD_IN = _compile_any(r"^(?:\w+[,!] )?(?:here|below)\b.*:$", r"^\D*[:：]$")

CONNECTIVE = _compile_any(
    r"^(?:however|therefore|additionally|also|furthermore|moreover|overall|finally|lastly|next|then"
    r"|first(?:ly)?|second(?:ly)?|meanwhile|so|thus|in (?:addition|summary|conclusion|short)), ",
    r"^(?:please )?(?:note|(?:keep|bear) in mind|be aware|remember) that |^I'm afraid (?=\w+ \w)",
    r"^(?:to (?:repeat|recap|clarify|summari[sz]e|sum up|be clear)|in other words|again)[,:] ",
    r"^step \d{1,2}[:.] ?|^note: |^(?:另外|此外)，",
)

_CITED = (
    rf"(?:the |our )?(?:provided |given |above )?(?:{_SOURCES}|records)"
    r"(?: ?#?\d{1,2}(?:(?:,| and| &) \d)*)?(?: provided| given)?"
)
CITATION = _compile_any(
    rf"(?:^|,? )(?:based on|according to|as (?:\w+ed) in) {_CITED}(?:,(?= )|(?=\.$))",
    rf" ?[(\[](?:see |from |source: ?)?{_CITED}[)\]]| ?\[\^?\d{{1,2}}\]",
    rf"^{_CITED} (?:also )?(?:[a-z]+s|show|state|say) that ",
    r"^根据[^，]{0,10}(?:资料|信息|文档|段落|记录)，",
)

_POLITE = r"^(?:(?:please|kindly|briefly|(?:can|could|would) you|help me) )*"
_POLITE_CHINESE = r"^(?:请|麻烦)?你?(?:帮我|给我|为我)?"
_SELF_CONTAINED = (
    rf"{_POLITE}(?:translate|rewrite|rephrase|paraphrase|proofread|brainstorm|imagine|pretend)\b",
    rf"{_POLITE}(?:write|compose|tell|make up|create|give)\b[\w ,-]{{0,40}}"
    r"\b(?:poem|haiku|limerick|story|joke|song|slogan|riddle|function|script|regex)\b",
    r"^(?:what(?: is|'s)|calculate|compute) [\d(][\d .,()]*(?:[-+*/×x^%]|plus|minus|times|divided)",
    rf"{_POLITE_CHINESE}(?:翻译|改写|润色|[写讲编].{{0,16}}(?:诗|故事|笑话|歌)|把.{{0,60}}翻译)",
)
SELF_CONTAINED = _compile_any(*_SELF_CONTAINED)
WRITING_TASK = _compile_any(
    *_SELF_CONTAINED,
    rf"{_POLITE}(?:summari[sz]e|write|draft|compose|generate|extract|classify|convert|format)\b",
    rf"{_POLITE_CHINESE}(?:总结|概括|写|生成|提取)",
)
