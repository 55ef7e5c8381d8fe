/**
 * Words that are one token in common tokenizers, with a space before them or at the start of a text.
 * Each is lower-case ASCII of at most seven letters, so that it fits eight bytes with its space.
 */
export const WORDS: readonly string[] = `
  about above account act action active add after again age agent air all allow also always angle animal
  answer any apple area arm around art ask author away baby back bad bag ball band bank bar base basic
  bear beat bed before begin being bell best better between big bill birth bit black block blood blue
  board boat body bone book border born both bottom box boy brain brand bread break bright broad brown
  budget build burn bus buy call camera camp car card care case cash cast cat catch cause cell center
  chain chair change channel charge chart check child choice church city claim class clean clear client
  close cloud club code coin cold color come common company control cook cool copy core cost count country
  course court cover craft create credit crime cross culture cup current custom cut cycle daily dark data
  date day dead deal death deep degree design detail device direct doctor dog door double down draft draw
  dream drive drop dry during each early earth easy edge effect eight either element empty end energy
  engine enough enter entry equal even event ever every example eye face fact factor fair faith fall
  family farm fast father feature feed feel feet female field fight figure file fill film final find fine
  finger fire first fish fit five fix flag flat flight floor flow fly focus follow food foot force form
  forward found four frame free fresh friend front fruit fuel full fund future game gas gate general girl
  give glass global goal gold good grade grand great green ground group grow growth guard guide hair half
  hall hand happy hard have head health heart heat heavy height help here hidden high hill history hit
  hold hole home hook horse host hot hour house human image impact income index inside issue item job join
  jump just keep key kind know label lake land large last late later law layer lead leader learn leave
  left legal length less letter level life lift light like limit line link list little live load local
  lock long look loop loss lost love low machine made mail main major make male many map mark market mass
  master match matter mean media medical member memory menu message metal method middle might mile mind
  minute miss mix mode model modern money month more most mother motion mouse mouth move movie much music
  must name nation natural nature near need network never new news next night normal north note nothing
  number object oil old once only open option order other outside over owner pack page pain pair panel
  paper parent park part party pass past patch path pattern pay peace people perfect period person phase
  phone photo pick picture piece pipe place plain plan plane plant plate play player point policy pool
  poor port post power present press pretty price prime print private problem process product profit
  program project public pull pure push quality quarter quick quiet race radio rain raise range rank rate
  rather reach read ready real reason record red region remove report rest result return review rich ride
  right risk river road rock role roll room root round route rule run safe sale same sample save scale
  scene school science score screen sea search season second section sell send sense series service set
  seven shape share sharp sheet shift ship shop short shot show side sign simple since single site six
  size skill skin sky sleep slow small smart social soft solid some song soon sort sound source south
  space special speech speed spot spring staff stage stand star start state station stay step stick still
  stock stop store storm story stream street strong student study style subject success sun support
  surface sweet switch system table take talk target task tax team tell term test text theme thing think
  third three time title today tool top topic total touch town track trade train travel tree trial trip
  true trust truth turn two type under union unit until use value very video view voice vote wait walk
  wall want war watch water way weather week weight well west wheel white wide wife wild will win wind
  window wine woman wood word work world worth write wrong yard year yellow young zone
`
  .trim()
  .split(/\s+/);
