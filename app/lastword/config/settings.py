"""Settings, from the environment or `.env`. docs/settings.md describes each."""

from datetime import UTC, timedelta, tzinfo
from decimal import Decimal
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from lastword.config.values import (
    AlertAddress,
    Dollars,
    FactsFolder,
    Folder,
    Handle,
    HelpSites,
    HomePath,
    Hours,
    JsonObject,
    Key,
    Language,
    Names,
    PostgresUrl,
    SystemZone,
    Url,
    Zone,
    lower_case,
    matching,
)
from lastword.core.accounts import SCHEMA_PREFIX
from lastword.core.advice import ConsoleLinks
from lastword.core.costs import X_PRICES
from lastword.core.incidents import incidents_address
from lastword.core.operators import Operators, parse_operators
from lastword.core.policy import Policy
from lastword.core.posts import ID_PATTERN
from lastword.core.states import Mode, read_mode
from lastword.llm.config import EmbeddingConfig, JsonMode, ModelConfig
from lastword.llm.prompts import Prompts
from lastword.llm.providers import PROVIDERS, Provider, provider_at
from lastword.x.signatures import WebhookKeys

GOOGLE_ISSUER = "https://accounts.google.com"


def _secret(*aliases: str) -> Any:
    return Field(None, repr=False, validation_alias=AliasChoices(*aliases) if aliases else None)


class DeploymentSettings(BaseModel):
    """They hold for every account, and an account's folder may not set them."""

    x_api_key: Key | None = _secret()
    x_api_secret: Key | None = _secret()
    x_client_id: Key | None = _secret("x_client_id", "twitter_client_id")
    x_bearer_token: Key | None = _secret("x_bearer_token", "x_api_bearer_token")
    token_key: str | None = _secret()
    x_client_secret: Key | None = _secret("x_client_secret", "twitter_client_secret")
    x_stream: bool = False
    x_api_base_url: Url = "https://api.x.com"
    x_media_base_url: Url = "https://pbs.twimg.com"

    llm_model: str | None = None
    llm_provider: (
        Annotated[str, lower_case, matching("|".join(PROVIDERS), f"must be one of {', '.join(PROVIDERS)}")] | None
    ) = None
    llm_base_url: Url | None = None
    llm_api_key: Key | None = _secret()
    openai_api_key: Key | None = _secret()
    xai_api_key: Key | None = _secret()
    openrouter_api_key: Key | None = _secret()
    deepseek_api_key: Key | None = _secret()
    gemini_api_key: Key | None = _secret()
    llm_timeout_seconds: float = Field(60, gt=0)
    llm_max_tokens: int = Field(2000, gt=0)
    llm_limit_parameter: Annotated[Literal["max_tokens", "max_completion_tokens"], lower_case] | None = None
    llm_json_mode: Annotated[JsonMode, lower_case] | None = None
    llm_extra_body: JsonObject | None = None
    llm_input_usd_per_mtok: Dollars = Decimal(1)
    llm_output_usd_per_mtok: Dollars = Decimal(5)
    check_model: str | None = None
    embed_model: str | None = None
    embed_base_url: Url | None = None
    embed_api_key: Key | None = _secret()
    embed_usd_per_mtok: Dollars = Decimal("0.15")
    plugins: Names = ()

    database_url: PostgresUrl | None = _secret()
    require_database_url: bool = False
    data_dir: HomePath = Field(default_factory=lambda: platformdirs.user_data_path("lastword"))
    accounts_dir: Folder | None = None
    public_url: Url | None = None
    fly_app_name: str | None = None
    operator_token: Key | None = _secret()
    operators: Annotated[Operators, BeforeValidator(parse_operators)] = Operators()
    oidc_issuer: Url = GOOGLE_ISSUER
    oidc_client_id: Key | None = _secret()
    oidc_client_secret: Key | None = _secret()
    alert_webhook_url: AlertAddress | None = _secret()
    log_level: Annotated[Literal["debug", "info", "warning", "error"], lower_case] = "info"
    link_reply_usd: Dollars = X_PRICES["post_with_link"]
    text_retention_hours: Hours = 24
    assistant_token: Key | None = _secret()
    feed_database_url: PostgresUrl | None = _secret()
    worker_concurrency: int = Field(8, ge=1, le=100)


class InheritedSettings(BaseModel):
    """Each account has its own. A further account takes the first one's values unless its folder sets them."""

    reply_mode: Annotated[Mode, BeforeValidator(read_mode)] = Mode.AUTO
    reply_to_quotes: bool = False
    reply_to_untagged: bool = True
    author_daily_limit: int = Field(10, ge=1)
    notice_reply_limit: int = Field(20, ge=0)
    daily_budget_usd: Dollars = Decimal(5)
    monthly_budget_usd: Dollars | None = None
    max_mention_age_hours: Hours = 24
    catch_up_seconds: float = Field(300, ge=0)
    check_drafts: bool = True
    llm_vision: bool = False
    timezone: Zone | None = None
    tz: SystemZone = None
    owner_language: Language = "en"
    companion_budget_usd: Dollars = Decimal(5)
    feed_fresh_minutes: float = Field(15, gt=0, le=1_000_000)
    scout_read_budget: int = Field(100, ge=10, le=10_000)
    scout_window_hours: float = Field(6, gt=0, le=160)
    x_max_thread_chars: int = Field(480, ge=1)
    x_operator_username: Handle | None = None
    x_operator_user_id: Annotated[str, matching(ID_PATTERN, "must be your account's numeric id")] | None = None


class UninheritedSettings(BaseModel):
    """They say who an account is and what it knows, so no other account ever takes them."""

    x_handle: Handle | None = None
    x_user_id: Annotated[str, matching(ID_PATTERN, "must be the account's numeric id")] | None = None
    x_access_token: Key | None = _secret()
    x_access_token_secret: Key | None = _secret()
    x_refresh_token: Key | None = _secret("x_refresh_token", "twitter_refresh_token")
    prompts_dir: Folder | None = None
    facts_dir: FactsFolder | None = None
    facts_urls: HelpSites = ()
    status_page_url: Annotated[str, AfterValidator(incidents_address)] | None = None
    knowledge_dir: HomePath | None = None


class Settings(DeploymentSettings, InheritedSettings, UninheritedSettings):
    """All that one account runs with. This class is the first account's, whose handle is in X_HANDLE."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @property
    def further_account(self) -> str | None:
        """The handle, unless this is the first account."""
        return None

    @property
    def database_schema(self) -> str | None:
        return self.further_account and SCHEMA_PREFIX + self.further_account

    @property
    def console_path(self) -> str:
        return f"/a/{self.further_account}" if self.further_account else ""

    @property
    def prompts(self) -> Prompts:
        """As they are on disk, without the console's edits."""
        return Prompts(self.prompts_dir, is_further_account=bool(self.further_account))

    @property
    def console_url(self) -> str | None:
        return self.base_url and self.base_url + self.console_path

    @property
    def console_links(self) -> ConsoleLinks:
        return ConsoleLinks(self.console_url, self.further_account)

    @property
    def policy(self) -> Policy:
        return Policy(
            self.reply_mode,
            self.reply_to_quotes,
            self.reply_to_untagged,
            self.author_daily_limit,
            self.daily_budget_usd,
            timedelta(hours=self.max_mention_age_hours),
            self.check_drafts,
            self.link_reply_usd,
            self.notice_reply_limit,
            self.monthly_budget_usd,
        )

    @property
    def owner_zone(self) -> tzinfo:
        return self.timezone or self.tz or UTC

    @property
    def retention(self) -> timedelta:
        return timedelta(hours=self.text_retention_hours)

    @property
    def base_url(self) -> str | None:
        return self.public_url or (self.fly_app_name and f"https://{self.fly_app_name}.fly.dev")

    @property
    def webhook_keys(self) -> WebhookKeys:
        return WebhookKeys(self.x_api_secret, self.x_client_secret)

    @property
    def oauth1(self) -> tuple[str, str, str, str] | None:
        if self.x_api_key and self.x_api_secret and self.x_access_token and self.x_access_token_secret:
            return self.x_api_key, self.x_api_secret, self.x_access_token, self.x_access_token_secret
        return None

    @property
    def model(self) -> ModelConfig | None:
        if not (self.llm_model and len(providers := self.providers()) == 1):
            return None
        provider = providers[0]
        return ModelConfig(
            base_url=self.llm_base_url or provider.base_url,
            api_key=self.model_key(provider),
            model=self.llm_model,
            timeout=self.llm_timeout_seconds,
            max_tokens=self.llm_max_tokens,
            limit_parameter=self.llm_limit_parameter or provider.limit_parameter,
            json_mode=self.llm_json_mode or provider.json_mode,
            extra_body=provider.extra_body if self.llm_extra_body is None else self.llm_extra_body,
            input_usd_per_mtok=self.llm_input_usd_per_mtok,
            output_usd_per_mtok=self.llm_output_usd_per_mtok,
        )

    @property
    def embeddings(self) -> EmbeddingConfig | None:
        writer_url = writer_key = None
        if len(providers := self.providers()) == 1:
            writer_url = self.llm_base_url or providers[0].base_url
            writer_key = self.model_key(providers[0])
        url = self.embed_base_url or writer_url
        if not (url and self.embed_model) or self.embed_model.lower() == "off":
            return None
        is_writers_server = urlsplit(url)[:2] == urlsplit(writer_url or "")[:2]
        key = self.embed_api_key or (writer_key if is_writers_server else None)
        return EmbeddingConfig(url, key, self.embed_model, self.embed_usd_per_mtok)

    def providers(self) -> list[Provider]:
        """A provider's own key is only ever sent to that provider, unless LLM_PROVIDER says otherwise."""
        if self.llm_provider:
            return [PROVIDERS[self.llm_provider]]
        if self.llm_base_url:
            return [provider_at(self.llm_base_url)]
        return [provider for provider in PROVIDERS.values() if self._key_for(provider)]

    def model_key(self, provider: Provider) -> str | None:
        return self.llm_api_key or self._key_for(provider)

    def _key_for(self, provider: Provider) -> str | None:
        return getattr(self, provider.key_setting.lower()) if provider.key_setting else None


class FurtherAccountSettings(Settings):
    @property
    def further_account(self) -> str | None:
        return self.x_handle


def field_names(group: type[BaseModel]) -> set[str]:
    """Includes the other names under which a setting is accepted."""
    aliases = (field.validation_alias for field in group.model_fields.values())
    return {
        *group.model_fields,
        *(str(name) for each in aliases if isinstance(each, AliasChoices) for name in each.choices),
    }


SETTING_NAMES = tuple(name.upper() for name in Settings.model_fields)
