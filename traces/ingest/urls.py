from django.urls import path

from traces.ingest import langfuse
from traces.ingest.http import EXPORT_PATHS, handle_export

urlpatterns = [
    # `otlp_fast_path_middleware` answers POSTs to these paths first, with the same handler.
    *(
        path(export_path[1:], handle_export, {"signal": signal})
        for export_path, signal in EXPORT_PATHS.items()
    ),
    path("api/public/projects", langfuse.LangfuseProjectListView.as_view()),
    path("api/public/scores", langfuse.LangfuseScoreCreateView.as_view()),
    path("api/public/ingestion", langfuse.LangfuseIngestionView.as_view()),
]
