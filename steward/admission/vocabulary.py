"""The English that updates are read with: kinds of value, cues, and words that mean the same."""

from memory.lexical import STOP_WORDS
from steward.admission.wording import word_set


def _rows(table: str) -> list[list[str]]:
    return [row.split(":") for row in table.strip().replace("\n  ", " ").splitlines()]


# Before the colon, what people call the kind. After it, values of which a thing has one at a time.
_KINDS = """
database db datastore store: postgres mysql mariadb sqlite oracle sql_server mssql mongodb dynamodb
  cassandra cockroachdb couchdb firestore aurora spanner supabase scylladb
cache: redis memcached valkey hazelcast
warehouse: snowflake bigquery redshift databricks clickhouse duckdb
queue broker message messaging: kafka rabbitmq sqs nats pulsar activemq kinesis
search engine: elasticsearch opensearch solr meilisearch typesense algolia
cloud host hosting provider infra infrastructure: aws gcp azure heroku hetzner digitalocean linode
  vercel netlify fly.io fly render ovh cloudflare on-prem bare_metal
orchestrator platform: kubernetes ecs eks gke aks nomad swarm fargate ec2 lambda cloud_run openshift
ci build pipeline: jenkins circleci travis github_actions gitlab_ci buildkite teamcity drone bamboo
forge repo code git: gerrit github gitlab bitbucket gitea
provisioning iac infra: terraform pulumi cloudformation ansible puppet chef opentofu cdk
scheduler etl: airflow dagster prefect luigi cron temporal
monitoring metrics observability: datadog prometheus grafana new_relic honeycomb splunk dynatrace
  loki elk cloudwatch
storage: s3 gcs r2 minio nfs dropbox google_drive onedrive local_disk
visibility: private public
commute: bus train tram metro subway ferry cycle bike walk drive
process: manual automated
paging alerts: pagerduty opsgenie
proxy server: nginx apache caddy haproxy traefik envoy
auth authentication sso login: okta auth0 keycloak cognito clerk entra
payments payment provider processor: stripe adyen paypal braintree paddle mollie square
mailer email: sendgrid mailgun postmark ses mailchimp
tracker tickets issues tracking: jira linear trello asana clickup youtrack basecamp shortcut
wiki docs notes documentation: confluence notion obsidian evernote onenote logseq sharepoint roam
chat: slack teams discord mattermost zulip
calls video: zoom google_meet webex skype
crm: salesforce hubspot pipedrive zoho
accounting books bookkeeping: xero quickbooks sage freshbooks netsuite
dashboards bi: tableau looker metabase power_bi superset
design: figma sketch penpot
language code: python java kotlin go golang rust ruby php typescript javascript scala elixir c c++
  c# swift haskell perl clojure dart r julia zig
frontend framework ui: react vue angular svelte next.js nuxt ember htmx jquery
backend framework: django flask fastapi rails laravel spring express phoenix nestjs
packages package manager: npm yarn pnpm bun pip poetry uv conda pipenv maven gradle
linter lint: flake8 ruff pylint eslint biome
dataframes: pandas polars
deployment: argo argocd flux spinnaker
bundler: webpack vite rollup esbuild parcel
tests test testing: pytest unittest jest vitest mocha
e2e tests: cypress playwright selenium
protocol api: rest graphql grpc soap
format: json yaml toml xml csv parquet avro protobuf
editor ide: vim neovim emacs vscode intellij pycharm sublime zed helix cursor webstorm nano eclipse
shell: bash zsh fish powershell nushell
os laptop computer machine distro: windows macos mac macbook linux ubuntu debian fedora arch nixos
  centos rhel alpine thinkpad chromebook
browser: chrome firefox safari edge brave
phone: iphone android pixel samsung galaxy
indentation indent: tabs spaces
theme mode: dark light
units unit: metric imperial
degrees temperature: celsius fahrenheit
currency: euros dollars pounds yen francs usd eur gbp
length: short long
tone: formal casual informal
layout: bullets bullet prose paragraphs tables
spelling: british american
tongue language: english spanish french german italian portuguese dutch polish russian japanese
  chinese mandarin korean arabic hindi turkish swedish danish norwegian greek ukrainian
diet: vegan vegetarian pescatarian omnivore keto paleo
status: single married engaged divorced widowed separated
workplace: remote hybrid onsite
contract: full-time part-time freelance
shift: morning afternoon evening night
cadence: hourly daily nightly weekly fortnightly monthly quarterly yearly
weekday: monday tuesday wednesday thursday friday saturday sunday
month: january february march april may june july august september october november december
colour: red green blue yellow purple orange pink black white grey teal brown
zone timezone: utc gmt cet cest est edt pst pdt cst mst ist jst aest bst eastern pacific central
car vehicle: toyota corolla prius honda civic ford tesla bmw audi volvo subaru kia hyundai mazda
  nissan skoda volkswagen vw mercedes renault peugeot fiat jeep hatchback suv sedan van truck
job role: engineer developer dev programmer designer analyst scientist manager director lead cto ceo
  architect consultant teacher nurse doctor lawyer accountant student intern researcher professor
  founder postdoc freelancer contractor chef writer tester recruiter electrician pharmacist
  paramedic retired unemployed
city: london paris berlin madrid lisbon porto rome milan vienna prague warsaw krakow amsterdam
  rotterdam brussels dublin edinburgh glasgow manchester leeds bristol birmingham oslo stockholm
  copenhagen helsinki zurich geneva munich hamburg frankfurt cologne barcelona valencia lyon athens
  istanbul budapest tallinn kyiv new_york nyc boston chicago seattle portland austin denver dallas
  houston atlanta miami san_francisco los_angeles san_diego philadelphia phoenix toronto vancouver
  montreal ottawa calgary sydney melbourne brisbane perth auckland wellington tokyo osaka kyoto
  seoul beijing shanghai singapore hong_kong taipei bangkok jakarta manila delhi mumbai bangalore
  pune chennai hyderabad dubai cairo lagos nairobi cape_town johannesburg bogota lima santiago
country: uk england scotland wales ireland france germany spain portugal italy netherlands belgium
  switzerland austria poland sweden norway denmark finland greece turkey usa canada mexico brazil
  argentina chile australia new_zealand japan china korea india vietnam thailand kenya nigeria egypt
"""
_ROWS = _rows(_KINDS)
KIND_OF = {value: names.split()[0] for names, values in _ROWS for value in values.split()}
NAMES_OF_KIND = {names.split()[0]: names.split() for names, _ in _ROWS}
# Two values of these exclude each other even where nothing says that there was a change.
EXCLUSIVE_KINDS = word_set("indentation theme units degrees length tone spelling diet status zone")
DATE_KINDS = word_set("weekday month cadence shift")
QUALITY_KINDS = EXCLUSIVE_KINDS | word_set(
    "visibility commute process layout workplace contract colour job"
)
UNITS = word_set(
    """ms milliseconds seconds sec secs s minute minutes min mins hour hours h day days week weeks
    month months year years kb mb gb tb gigs cm mm km miles feet ft inches metres meters kg kilos
    lbs stone grams % percent pm o'clock times"""
)

_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SAME = """
postgres postgresql pg; mongodb mongo; kubernetes k8s; vscode vs_code; gcp google_cloud; go golang
javascript js; typescript ts; database db; prod production; env environment; repo repository
favourite favorite fave fav; colour color; timezone time_zone; manager boss; mother mum mom
grandmother grandma gran; grandfather grandpa
father dad; kids children; flat apartment; standup stand-up; remote remotely; weekly every_week
yearly annual annually; fortnightly biweekly; manual manually by_hand; automated automatic
daily every_day; monthly every_month; full-time full_time; part-time part_time; 15 fifteen
short shorter brief briefly concise concisely terse
long longer detailed thorough detail verbose in-depth
answer answers reply replies respond response responses replying answering explanations
like likes love loves enjoy enjoys adore; prefer prefers favour favor; 1 once; 2 twice
people engineers developers devs members person; call called calls named; deadline due
team teammates; have has got own; cost costs price
"""
SAME_AS = {
    **{word: str(number) for number, word in enumerate(_COUNTING.split())},
    **{word: str(number) for number, word in enumerate(_ORDINALS.split(), 3)},
    **{word: str(20 + 10 * number) for number, word in enumerate(_TENS.split())},
    **{f"{day}s": day for day, kind in KIND_OF.items() if kind in ("weekday", "shift")},
    **{
        word: group.split()[0]
        for group in _SAME.strip().replace("\n", ";").split(";")
        for word in group.split()[1:]
    },
}

# Words that tell how a statement stands to what was said before.
_CUES = """
now: now nowadays currently lately these_days recently finally onwards going_forward henceforth
  as_of
when: last yesterday ago since just after
instead: instead rather_than anymore any_more no_longer no_more actually correction typo sorry
  scratch after_all turns_out
new: new different
change: switched switching switch moved moving move migrated migrating migration changed changing
  change upgraded upgrade downgraded bumped raised increased lowered reduced decreased cut extended
  shortened pushed slipped postponed delayed rescheduled shifted updated grew grown shrank doubled
  halved became become ported rewrote rewritten converted swapped replaced replacing replace
  transferred upped rebuilt revised traded downsized scaled relocated turned promoted renamed
  pivoted expanded handed reversed renewed relaxed gone went took_over taken_over rebranded
  emigrated
end: stop stopped scrap scrapped drop dropped quit ditched sold left leaving cancelled canceled
  abandoned removed retired decommissioned deprecated uninstalled lifted closed lost died ended
  passed_away killed finished done gave_up given_up rid broke_up split_up resigned fired dumped
  discontinued shut graduated divorced separated stepped terminated deleted forget binned laid_off
  gone_off called_off withdrew shelved archived
start: started starting joined bought hired adopted began opened signed accepted picked took_up
  taken_up
particle: off out up down over back away again
not: not no never without hate hates dislike dislikes
also: also too another additional additionally added extra other second as_well sometimes
  occasionally plus secondary alongside
still: still mentioned said reminder
past: was were used_to previously previous originally formerly born grew_up worked lived studied
brief: temporarily today tonight visiting staying for_now right_now this_week
unsure: thinking considering might maybe evaluating
"""
CUE_OF = {word: cue for cue, words in _rows(_CUES) for word in words.split()}

# What a statement is about, where two can be about the same thing with no word in common.
_TOPICS = """
home: live lives living based home relocated emigrated settled reside resident address flat
  apartment house rent studio condo
job: work works working job employer employed unemployed joined hired promoted role title position
  career careers retired retrained laid_off resigned freelance freelancing intern internship
manager: manager boss report reporting supervisor
partner: single married engaged divorced dating boyfriend girlfriend fiance relationship separated
  broke_up split_up
children: kid kids child children baby pregnant born
study: student study studying graduated degree university college phd major thesis
name: name call called go_by surname renamed rebranded
car: car drive drives vehicle traded
commute: commute bus train tram cycle bike walk subway ferry
workplace: remote remotely hybrid office onsite from_home coworking
diet: vegan vegetarian pescatarian keto meat fish diet
drink: drink drinking sober alcohol beer beers wine teetotal
smoke: smoke smoking smoker cigarette cigarettes
money: salary earn raise paid rate charge price cost costs
date: deadline due postponed slipped delayed extension
answers: answer answers reply replies respond responses explanations explain
"""
TOPIC_OF = {word: topic for topic, words in _rows(_TOPICS) for word in words.split()}

PRONOUNS = word_set("i we my our he she his her they it")
PREPOSITIONS = word_set("in on at to with for by from as of into via through during per")
# These only link a subject to its value.
LINKS = word_set(
    """is are am was were has have had will must can should do does use uses using runs running
    goes going get gets got takes kept now"""
)
GRAMMAR = (
    STOP_WORDS
    | PREPOSITIONS
    | LINKS
    | word_set(", ; : 's every each above only really mostly usually always mine go take keep used")
)
VERBS = word_set(
    """lives live works starts ends meets opens closes expires expire costs owns leads manages
    handles listens supports needs plays likes loves prefers happen happens lasts comes returns run
    go"""
)
ALSO_NOUNS = word_set("migration change switch upgrade move stop drop")
# One can do these with many things at once.
OPEN_VERBS = word_set(
    """like likes love loves enjoy enjoys want support supports speak speaks know play plays learn
    learning read watch visited collect teach sell offer accept allow need needs require eat drink
    cook wear avoid allergic fan into own subscribe follow grow volunteer member"""
)
# Somebody else, whose facts are not the user's.
PEOPLE = word_set(
    """wife husband partner girlfriend boyfriend mother father sister brother son daughter kids
    parents friend colleague coworker cousin aunt uncle grandmother grandfather niece nephew
    roommate flatmate neighbour neighbor dog cat"""
)
# A thing has one of each of these, whatever the value is.
ATTRIBUTES = word_set(
    """name called call surname manager boss lead owner owns ceo cto doctor dentist accountant
    landlord supervisor advisor coach contact employer home live lives based title address email
    number timezone editor ide shell laptop phone car drive bank provider vendor supplier branch
    region domain url codename favourite favorite username handle framework database language os
    browser age gym school job main primary default written hosted deadline due budget limit"""
)
