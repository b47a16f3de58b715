"""The fixed wording of messages in Chinese, and which language a user writes in. The English is its own key."""

import re
from typing import Literal

from ds_jupyter.core import amounts

Language = Literal["en", "zh"]
_HAN, _KANA, _WORD = re.compile(r"[\u4e00-\u9fff]"), re.compile(r"[\u3040-\u30ff]"), re.compile(r"(?<!\S)[A-Za-z]+\b")
# Someone who writes Chinese also sends `ok`, a command or `lr=0.1`.
MIN_ENGLISH_WORDS = 4
_UNITS = {"hour": "小时", "minute": "分钟", "second": "秒"}
_STATUSES = {
    "running": "运行中",
    "waiting": "等待中",
    "idle": "空闲",
    "blocked": "受阻",
    "paused": "已暂停",
    "stopped": "已停止",
    "completed": "已完成",
}
CHINESE_VERDICTS = {
    "better": "结论：更好。",
    "promising": "结论：看起来领先，但尚未确认。",
    "inconclusive": "结论：尚无定论。",
    "worse": "结论：更差。",
    "not_comparable": "结论：无法比较。",
}
CHINESE = {
    # News.
    "The model cannot answer for now. {}": "模型暂时无法应答。{}",
    "Nobody answered in time, so the quest went on with: {}. The question, now closed, was: {}": (
        "未能及时收到回答，课题已按此继续：{}。该问题已结束，原问题是：{}"
    ),
    "Finished: {}": "已完成：{}",
    "Paused: {}": "已暂停：{}",
    "Blocked: {}": "受阻：{}",
    "A job may be in trouble: {}": "有作业可能出了问题：{}",
    "The baseline failed. {}": "基线运行失败。{}",
    "The {0} {1} failed. {2}": "{1}（{0}）运行失败。{2}",
    "The baseline is measured: {} is {:.4g}.": "基线已测得：{} 为 {:.4g}。",
    "{} {} against {}": "{} 为 {}，对照为 {}",
    "On held-out data, {} has {}.": "在留出数据上，{} 的 {}。",
    "Your job has finished: {}": "你的作业已完成：{}",
    "A job failed: {}": "作业失败：{}",
    "A job was lost: {}": "作业已失联：{}",
    "A job ran out of time: {}": "作业超时：{}",
    "From the report:": "报告摘录：",
    "Report: {}": "报告：{}",
    "More may have to wait until you write, such as /status.": "后续消息可能要等你再发一条才能送达，例如 /status。",
    "ds_jupyter can reach you here.": "ds_jupyter 可以在这里联系到你。",
    "News of your quests will follow.": "课题的进展会发到这里。",
    "Send /help to see what you can do from here.": "发送 /help 查看可用的操作。",
    # Questions.
    "Allow once": "允许一次",
    "Refuse": "拒绝",
    "Answer in JupyterLab, or with `jupyter ds answer`.": "请在 JupyterLab 中回答，或运行 `jupyter ds answer`。",
    "The quest needs the secret {}.": "课题需要密钥 {}。",
    "Never send it in a chat. In a terminal, run `jupyter ds key {}`, then `jupyter ds answer once`.": (
        "切勿在聊天中发送。请在终端运行 `jupyter ds key {}`，再运行 `jupyter ds answer once`。"
    ),
    "Approval needed: {}": "需要批准：{}",
    "It is too long to approve from here.": "内容太长，不能在这里批准。",
    "Decision needed: {}": "需要你决定：{}",
    "JupyterLab shows 1 more option.": "JupyterLab 中还有 1 个选项。",
    "JupyterLab shows {} more options.": "JupyterLab 中还有 {} 个选项。",
    "With no answer in {}, it goes on with: {}.": "若 {}内没有回答，将按此继续：{}。",
    "The time to answer is up. With no answer first, it goes on with: {}.": (
        "回答时限已到。若仍无回答，将按此继续：{}。"
    ),
    "Reply to this message.": "请回复这条消息。",
    "Press a button, or reply.": "请点按钮，或直接回复。",
    "Send an option's number, or reply in words. With several open: /answer {} NUMBER": (
        "请发送选项的序号，或用文字回复。有多个待决问题时：/answer {} 序号"
    ),
    "Answered: {}.": "已回答：{}。",
    "No open question has that code. /status repeats the open ones.": "该编号无效或已结束。/status 会重发待答的问题。",
    "Nothing was done: several questions are open. Reply to one, or use its /answer line.": (
        "未执行：有多个待答的问题。请引用其中一个来回复，或使用它的 /answer 指令。"
    ),
    "Two open questions have that code. Answer in JupyterLab.": "有两个问题的编号相同。请在 JupyterLab 中回答。",
    "That question is no longer open, so nothing was changed.": "该问题已结束，未做任何更改。",
    "That is not among the answers offered here, so nothing was changed.": "这里没有提供这个选项，未做任何更改。",
    # Commands and mail.
    "This chat is now bound, and no other is heard.": "已绑定此对话，其他人的消息不会被理会。",
    "Write to send the agent a message, or reply to one of a quest's messages.": (
        "直接发文字即可给智能体留言，也可以引用课题的某条消息来回复。"
    ),
    "/status says where things stand.": "/status 或“状态”：查看进展。",
    "/pause and /resume halt the agent and let it go on.": "/pause 或“暂停”、/resume 或“恢复”：让智能体暂停或继续。",
    "With several quests, put a quest's name after the command, or pick one with /use NAME.": (
        "有多个课题时，请在指令后加上课题名，或用 /use 课题名 选定一个。"
    ),
    "Only text reaches the agent from here. Attach files in JupyterLab.": (
        "这里只能发文字。文件请在 JupyterLab 中添加。"
    ),
    "Messages and commands from this chat now go to this quest.": "此对话的消息和指令今后都发给这个课题。",
    "The quest is paused until /resume.": "课题已暂停，发送 /resume 继续。",
    "Not done: that /{} waited here for over an hour. Send it again if it stands.": (
        "未执行：这条 /{} 已等待超过一小时。如仍需要，请重新发送。"
    ),
    "Paused. Jobs go on, and /resume continues.": "已暂停。作业照常运行，发送 /resume 继续。",
    "It is {}.": "当前状态：{}。",
    "It is blocked: {}": "目前受阻：{}",
    "Resumed.": "已恢复。",
    "{} is {}.": "{}：{}。",
    "And {} more.": "另有 {} 个。",
    "/status NAME says more.": "发送 /status 课题名 查看详情。",
    "{}, at the {} stage.": "{}，处于 {} 阶段。",
    "Not passed on: a quest has asked for a secret, and none is taken from a chat.": (
        "未转达：有课题正在索要密钥，而密钥不能通过聊天提供。"
    ),
    "I deleted your message.": "你的消息已被删除。",
    "Delete your message.": "请撤回你的消息。",
    "If it held one, replace that secret.": "如果其中含有密钥，请更换它。",
    "Store it with `jupyter ds key NAME` in a terminal, or refuse the request.": (
        "请在终端用 `jupyter ds key NAME` 保存密钥，或拒绝该请求。"
    ),
    "Sent to the agent.": "已转达给智能体。",
    "A message approves nothing; only the button does.": "留言不算批准，只有点按钮才算。",
    "A message approves nothing; only /allow with the request's code does.": "留言不算批准，只有 /allow 加编号才算。",
    "It has no model yet.": "它还没有配置模型。",
    "There is no quest yet. Start one in JupyterLab with `%ds start`.": (
        "还没有课题。请在 JupyterLab 中用 `%ds start` 开始。"
    ),
    "That quest is no longer here.": "该课题已不存在。",
    "Nothing was done: several quests have that name. Reply to a message of one.": (
        "未执行：有多个课题同名。请引用其中一个的消息来回复。"
    ),
    "Nothing was done: {}. Reply to a quest's message, or pick one with /use NAME: {}.": (
        "未执行：{}。请引用课题的消息来回复，或用 /use 课题名 选定一个：{}。"
    ),
    "no quest has that name": "没有这个名字的课题",
    "several quests are open": "有多个课题正在进行",
    "The bot could not listen from about {} until {}. If you wrote then and got no reply, send it again.": (
        "机器人在约 {} 至 {} 期间未能接收消息。如果你那时发过消息却没有收到回复，请重新发送。"
    ),
    "That went wrong: {}": "出错了：{}",
}


def language_of(text: str) -> Language | None:
    """Return None if the text is too short to tell."""
    han, words = len(_HAN.findall(text)), len(_WORD.findall(text))
    if _KANA.search(text):
        return "en"
    return "zh" if han and han >= words else "en" if words >= MIN_ENGLISH_WORDS else None


def status(word: str, language: str) -> str:
    return _STATUSES.get(word, word) if language == "zh" else word


def duration(seconds: float, language: str) -> str:
    number, unit = amounts.spoken(seconds).split()
    return f"{number} {_UNITS[unit.removesuffix('s')] if language == 'zh' else unit}"
