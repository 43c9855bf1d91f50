"""The English that updates are read with: kinds of value, verbs, and words that mean the same."""

from steward.admission.wording import word_set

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
_ROWS = [row.split(":") for row in _KINDS.strip().replace("\n  ", " ").splitlines()]
KIND_OF = {value: names.split()[0] for names, values in _ROWS for value in values.split()}
NAMES_OF_KIND = {names.split()[0]: names.split() for names, _ in _ROWS}
# Two values of these exclude each other even where nothing says that there was a change.
EXCLUSIVE_KINDS = word_set("indentation theme units degrees length tone spelling diet status zone")
DATE_KINDS = word_set("weekday month cadence shift")

_UNITS = """
duration: ms milliseconds second seconds sec secs s minute minutes min mins hour hours h day days
  week weeks month months year years
size: kb mb gb tb gigs
distance: cm mm km miles feet foot ft inches metres meters
weight: kg kilos lbs stone grams
share: % percent
clock: am pm o'clock
"""
_UNIT_ROWS = [row.split(":") for row in _UNITS.strip().replace("\n  ", " ").splitlines()]
MEASURE_OF = {unit: measure for measure, units in _UNIT_ROWS for unit in units.split()}

_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SAME = """
postgres postgresql pg; mongodb mongo; kubernetes k8s; vscode vs_code; gcp google_cloud; go golang
javascript js; typescript ts; database db; prod production; env environment; repo repository
favourite favorite fave fav; colour color; timezone time_zone; manager boss; mother mum mom
father dad; kids children; flat apartment; standup stand-up; remote remotely; weekly every_week
yearly annual annually; fortnightly biweekly; manual manually by_hand; automated automatic
daily every_day; monthly every_month; full-time full_time; part-time part_time; 15 fifteen
short shorter brief briefly concise concisely terse
long longer detailed thorough detail verbose in-depth
answer answers reply replies respond response responses replying answering explanations
like likes love loves enjoy enjoys adore; prefer prefers favour favor; 1 once; 2 twice
people engineers developers devs members person; call called calls named; deadline due
team teammates; have has got own bought; cost costs price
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

# These only link a subject to its value.
LINKING_VERBS = word_set(
    """is am are be was were been being use uses used using have had run runs running host hosts
    hosted hosting built written based stored kept keep keeps live lives sit sits listen listens
    listening happen happens held set go goes going went handled managed done do does backed powered
    deployed served located doing planned send shipped sent talk talks takes take chose chosen
    picked decided settled agreed opted adopted standardised standardized will get gets"""
)
# These also say that the value is a new one.
CHANGING_VERBS = word_set(
    """switched switching moved moving migrated migrating changed changing upgraded downgraded
    bumped raised increased lowered reduced decreased cut extended shortened pushed slipped
    postponed rescheduled shifted updated grew grown shrank doubled halved became become ported
    rewrote rewritten converted swapped replaced transferred upped stretched rebuilt revised traded
    downsized scaled relocated turned promoted brought"""
)
ENDING_VERBS = word_set(
    """stop scrap drop stopped quit dropped ditched sold left cancelled canceled abandoned removed
    scrapped retired decommissioned deprecated uninstalled lifted closed lost died gone ended
    killed"""
)
# One can do these with many things at once.
OPEN_VERBS = word_set(
    """like want support speak know play learn learning study studying read watch visit visited
    collect teach sell offer accept allow need require eat drink cook wear avoid integrate ship
    serve"""
)
OTHER_VERBS = word_set(
    """prefer call drive drives ride rides work works working start starts begin begins end ends
    meet meets open opens close closes expire expires cost pay pays earn earns charge charges deploy
    release report reports owns lead leads manage manages handle handles maintain maintains write
    writes store track bank commute answer give must should can allows supports speaks plays smoke
    include includes weigh wake train lasts"""
)
CHANGE_WORDS = word_set(
    """now nowadays new instead anymore longer actually correction update recently just currently
    finally lately these_days after_all any_more from_now going_forward as_of no_longer again
    back"""
)
ADDING_WORDS = word_set(
    """also as_well another additional additionally added extra sometimes occasionally other"""
)
PREPOSITIONS = word_set(
    """in on at to with for by as of into onto via through until per during when between"""
)
IDLE_WORDS = word_set(
    """a an the i we me us my our mine it its this that there 's all every each and or but so very
    really mostly mainly usually always still please you your about around roughly approximately up
    down over out then everything everywhere more going turns primary default current total quite
    old big fan btw much"""
)
# Somebody else, whose facts are not the user's.
PEOPLE = word_set(
    """wife husband partner girlfriend boyfriend mother father sister brother son daughter kids
    parents friend colleague coworker cousin aunt uncle grandmother grandfather niece nephew
    roommate neighbour neighbor client customer dog cat he she they his her their"""
)
# A thing has one of each of these, whatever the value is.
ROLES = word_set(
    """name surname manager lead owner ceo cto doctor dentist accountant landlord supervisor advisor
    coach contact team"""
)
ATTRIBUTES = ROLES | word_set(
    """employer home title address email number timezone editor ide shell laptop phone car bank
    provider vendor supplier branch region domain url codename favourite username handle office
    framework database language os browser age gym school job team"""
)
