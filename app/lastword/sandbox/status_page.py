"""A status page in the format of Atlassian Statuspage."""

from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.core.formatting import Json

INCIDENTS = "GET /api/v2/incidents.json"


class StatusPage:
    def __init__(self) -> None:
        self.incidents: dict[str, Json] = {}

    def report(self, name: str, status: str, body: str) -> None:
        """Opens the incident of that name, or adds an update to it."""
        new = {"id": f"incident{len(self.incidents)}", "name": name, "impact": "major", "incident_updates": []}
        incident = self.incidents.setdefault(name, new)
        incident["status"] = status
        update = {"status": status, "body": body, "created_at": datetime.now(UTC).isoformat()}
        incident["incident_updates"].insert(0, update)

    async def list_incidents(self, request: Request) -> Response:
        return JSONResponse({"page": {"name": "Sandbox"}, "incidents": list(reversed(self.incidents.values()))})
