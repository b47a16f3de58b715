"""The route table."""

from ds_jupyter.server import file_handlers, handlers, sidebar_handlers, task_handlers
from ds_jupyter.server.socket import Socket

_QUEST = r"/api/quests/([^/]+)"
ROUTES = [
    (r"/api/quests", handlers.Quests),
    (_QUEST, handlers.OneQuest),
    (rf"{_QUEST}/events", handlers.Events),
    (rf"{_QUEST}/results", handlers.Results),
    (rf"{_QUEST}/log", file_handlers.Logs),
    (rf"{_QUEST}/preview", file_handlers.Previews),
    (rf"{_QUEST}/file", file_handlers.Downloads),
    (rf"{_QUEST}/chat", handlers.Messages),
    (rf"{_QUEST}/control", handlers.Controls),
    (rf"{_QUEST}/action", handlers.CardActions),
    (rf"{_QUEST}/settings", handlers.Adjustments),
    (rf"{_QUEST}/reports", handlers.Reports),
    (rf"{_QUEST}/thread", sidebar_handlers.Thread),
    (rf"{_QUEST}/seen", sidebar_handlers.Marks),
    (rf"{_QUEST}/credential", sidebar_handlers.Credentials),
    (rf"{_QUEST}/undone", sidebar_handlers.Undos),
    (rf"{_QUEST}/disk", sidebar_handlers.Disk),
    (rf"{_QUEST}/delete", sidebar_handlers.Deletions),
    (r"/api/ds/jobs", sidebar_handlers.CellJobs),
    (r"/api/ds/setup", sidebar_handlers.ModelSetup),
    (r"/api/ds/tasks", task_handlers.Tasks),
    (r"/api/ds/socket", Socket),
]
