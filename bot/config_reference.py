"""The table of riskline.yml's keys and its JSON Schema, both made from the model."""

import json
import re
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import TupleSchema, WithDefaultSchema

from bot.config_layers import flattened
from bot.repo_config import RepoConfig, Section

_TABLE = re.compile(r"^\| Key \| Default .*\n(\|.*\n)*", re.MULTILINE)


class _AsPeopleWriteIt(GenerateJsonSchema):
    def tuple_schema(self, schema: TupleSchema) -> JsonSchemaValue:
        many = super().tuple_schema(schema)
        return {"anyOf": [many, many["items"]]}

    def default_schema(self, schema: WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        default = {"default": described.pop("default")}
        return self.get_union_of_schemas([described, {"type": "null"}]) | default

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> str:
    schema = RepoConfig.model_json_schema(schema_generator=_AsPeopleWriteIt)
    about = {"$schema": _AsPeopleWriteIt.schema_dialect, "title": "riskline.yml"}
    return json.dumps(schema | about, indent=2) + "\n"


def _meaning(key: str) -> str | None:
    section: type[Section] = RepoConfig
    *parents, name = key.split(".")
    for parent in parents:
        section = type(section.model_fields[parent].default)
    return section.model_fields[name].description


def with_key_table(page: str) -> str:
    defaults = flattened(RepoConfig().model_dump(mode="json"))
    rows = (f"| `{key}` | `{json.dumps(v)}` | {_meaning(key)} |\n" for key, v in defaults.items())
    return _TABLE.sub(
        lambda _: "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows), page
    )


if __name__ == "__main__":
    manual = Path("docs/configuration.md")
    manual.write_text(with_key_table(manual.read_text()))
    Path("docs/riskline.schema.json").write_text(json_schema())
